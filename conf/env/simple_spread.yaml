# @package _global_
# Three agents cover three landmarks. Needs the mpe2 package.
defaults:
  - pettingzoo
  - _self_

env:
  name: simple_spread
  id: mpe2.simple_spread_v4
