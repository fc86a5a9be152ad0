# Flies figures in formation.
kind: script
name: air_show
