# @package _global_
defaults:
  - _mission

horizon_env_steps: 1_638_400
