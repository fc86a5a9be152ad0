# The general network with a GRU.
defaults:
  - general
  - _self_

name: recurrent
sequence_steps: 8 # how far back gradients flow; must divide rollout.steps
