# @package _global_
# PettingZoo's connect four, best learned with opponent=self_play. Needs the pygame-ce package.
defaults:
  - pettingzoo
  - _self_

env:
  name: connect_four
  id: pettingzoo.classic.connect_four_v3
  num_envs: 128
