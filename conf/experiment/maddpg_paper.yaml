# @package _global_
# MADDPG with the settings of its authors (Lowe et al., 2017). Our agents' critics share their hidden layers.
defaults:
  - _paper
  - _self_
  - override /algo: maddpg
  - override /model: general

horizon_env_steps: 1_500_000 # 60,000 episodes of 25 steps
env:
  num_envs: 4
rollout:
  steps: 25
model:
  width: 64
algo:
  sharing: none
  learning_rate: 1.0e-2
  final_learning_rate_share: 1.0
  max_grad_norm: 0.5
  gamma: 0.95
  target_rate: 0.01
  critic_width: 64
  gradient_steps: 1
  batch_env_steps: 1024
  buffer_env_steps: 1_000_000
  start_env_steps: 25_600
