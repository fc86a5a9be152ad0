# @package _global_
# What the presets of others' settings share. They train on the same task against any opponent.
for_env:
  self_play: {shift: 0}
  against_script: null
  independent: null
