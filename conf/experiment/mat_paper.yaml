# @package _global_
# MAT with the settings of its authors (Wen et al., 2022) for SMAC: as mappo_paper, with a narrow clip and no GRU.
defaults:
  - _paper
  - _self_
  - override /algo: mat
  - override /model: general

horizon_env_steps: 10_000_000
env:
  num_envs: 32
rollout:
  steps: 100
model:
  width: 64
algo:
  pointers: false
  optimizer: adam
  learning_rate: 5.0e-4
  final_learning_rate_share: 1.0
  entropy: 0.01
  final_entropy_share: 1.0
  step_cost: 0.0
  gamma: 0.99
  gae_lambda: 0.95
  clip: 0.05
  value_clip: 0.05
  max_grad_norm: 10.0
  passes: 15
  minibatches: 1
