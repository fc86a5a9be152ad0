# The task's own opponent: the first of its env.scripts, or random in a PettingZoo environment.
kind: script
name: standard
