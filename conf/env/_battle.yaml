# What the battle tasks share. Lengths are in cm and times in seconds.
backend: native
num_envs: 128 # worlds stepped together
spawn:
  line_size: 10 # the line is centred for this many units
  rows: 2
observation:
  range: 1500
  allies: 5 # slots, the observer's own included
  enemies: 5
  objects: 1 # the centre marker
  shuffle: true # slots are in random order, as upstream; false puts the nearest first
reward:
  kill: 0.1
  death: -0.05
  win: 1.0
  loss: -1.0
  draw: -1.0
mask_dead_targets: true # attacking a dead enemy is not a legal action
