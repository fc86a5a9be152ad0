# @package _global_
# A deterministic policy gradient through a central critic, for continuous actions.
defaults:
  - _off_policy@algo
  - _self_
  - override /league: none

algo:
  name: maddpg
  kind: maddpg
  target_rate: 0.06
  noise: 0.2 # the spread with which it explores, as a share of half the range
  action_penalty: 1.0e-3 # on the square of the output before its tanh, which keeps that from saturating
