# The tanks close in from both ends.
kind: script
name: escape_red
