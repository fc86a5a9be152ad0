# Each unit draws any order on every step.
name: random
