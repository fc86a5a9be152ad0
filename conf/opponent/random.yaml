# Each unit draws any order on every step.
kind: script
name: random
