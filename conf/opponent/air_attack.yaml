# Climbs, speeds up, and sends each block of 20 planes down on one target.
kind: script
name: air_attack
