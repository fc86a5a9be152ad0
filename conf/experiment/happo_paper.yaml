# @package _global_
# HAPPO with the settings of its authors' HARL: an actor for each agent, 5 passes over 4,000 env steps, and no memory.
defaults:
  - _paper
  - _self_
  - override /algo: happo
  - override /model: general

horizon_env_steps: 10_000_000
env:
  num_envs: 20
rollout:
  steps: 200
model:
  width: 128
algo:
  sharing: none
  optimizer: adam
  learning_rate: 5.0e-4
  final_learning_rate_share: 1.0
  entropy: 0.01
  final_entropy_share: 1.0
  step_cost: 0.0
  gamma: 0.99
  gae_lambda: 0.95
  max_grad_norm: 10.0
  passes: 5
  minibatches: 1
