# Goes for the enemy's carrier, launching two drones on every fifth step.
kind: script
name: carrier_assault
