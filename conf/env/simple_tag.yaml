# @package _global_
# Three hunters chase one faster prey; both learn with opponent=learner. Needs the mpe2 package.
defaults:
  - pettingzoo
  - _self_

env:
  name: simple_tag
  id: mpe2.simple_tag_v4
  use_state: false # it only repeats the observations
horizon_env_steps: 81_920
