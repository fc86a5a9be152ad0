# @package _global_
# Dual-clip PPO with a central critic, and nothing else.
defaults:
  - _ppo@algo
  - _self_
  - override /league: none

algo:
  name: ppo_ma
  hyper_network: false
