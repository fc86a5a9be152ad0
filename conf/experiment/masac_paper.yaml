# @package _global_
# MASAC with the defaults of BenchMARL (Bettini et al., 2024). Its networks use tanh, and its spread depends on the observation.
defaults:
  - _paper
  - _self_
  - override /algo: masac
  - override /model: general

horizon_env_steps: 3_000_000
env:
  num_envs: 10
rollout:
  steps: 600
model:
  width: 256
algo:
  learning_rate: 5.0e-5
  final_learning_rate_share: 1.0
  max_grad_norm: 5.0
  gamma: 0.99
  target_rate: 0.005
  critic_width: 256
  gradient_steps: 1000
  batch_env_steps: 128
  buffer_env_steps: 1_000_000
  start_env_steps: 0
  temperature: 1.0
