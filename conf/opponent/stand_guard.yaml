# Stands and shoots.
kind: script
name: stand_guard
