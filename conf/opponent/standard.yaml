# The task's own opponent: lined_attack in the battles, random in a PettingZoo environment.
kind: script
name: standard
