# The policy being trained plays every unit.
defaults:
  - teammates
  - _self_

capacity: 0
