# Chases a car that comes near, and else guards the landmark nearest the drone.
kind: script
name: repel
