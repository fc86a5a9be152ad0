# Darts in and out of range, hides the units that are outranged, and plays for the time limit.
kind: script
name: kite
