# Predators, attackers, defenders and drops each head for the nearest unit that they hunt.
kind: script
name: chase
