# @package _global_
# MAPPO with the settings of its authors (Yu et al., 2022): 15 passes over 6,400 env steps, and a GRU.
defaults:
  - _paper
  - _self_
  - override /algo: mappo
  - override /model: recurrent

horizon_env_steps: 10_000_000
env:
  num_envs: 32
rollout:
  steps: 200
model:
  sequence_steps: 10
algo:
  optimizer: adam
  learning_rate: 5.0e-4
  final_learning_rate_share: 1.0
  entropy: 0.01
  final_entropy_share: 1.0
  step_cost: 0.0
  gamma: 0.99
  gae_lambda: 0.95
  max_grad_norm: 10.0
  passes: 15
  minibatches: 1
