# Patrols to a post in front of the landmark nearest the drone.
kind: script
name: guard_landmark
