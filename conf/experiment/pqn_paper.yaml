# @package _global_
# PQN-VDN with JaxMARL's settings for SMAX. We scale rewards by their root mean square, where it multiplies them by 10.
defaults:
  - _paper
  - _self_
  - override /algo: pqn
  - override /model: recurrent

horizon_env_steps: 10_000_000
env:
  num_envs: 128
rollout:
  steps: 128
model:
  width: 512
  sequence_steps: 128
algo:
  optimizer: adam
  learning_rate: 2.5e-4
  final_learning_rate_share: 0.0
  gamma: 0.99
  epsilon_env_steps: ${share_of:${horizon_env_steps},0.1}
  passes: 4
  minibatches: 16
