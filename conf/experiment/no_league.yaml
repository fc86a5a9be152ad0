# @package _global_
# Ablation: the policy being trained plays every unit.
defaults:
  - override /league: none
