# Hunts the cars while it could beat the drone to every landmark, and else drives at the drone.
kind: script
name: red_strategy
