# @package _global_
# The two-step game of the QMIX paper: VDN settles for a return of 7, and QMIX and QPLEX find the 8.
defaults:
  - override /model: general
  - override /algo: qmix

env:
  kind: diagnostic
  name: two_step
  game: two_step
  backend: native
  num_envs: 64

horizon_env_steps: 5_120
rollout:
  steps: 2
for_env:
  model: {width: 32}
  q_learning:
    final_epsilon: 1.0 # all play is random, as in the paper
    td_lambda: 0.0
    sequence_steps: 2
    optimizer: adam
    learning_rate: 3.0e-3
    scale_rewards: false
    target_every_steps: 50
    gradient_steps: 16
evaluation:
  every_env_steps: ${share_of:${horizon_env_steps},0.25}
  episodes: 4
  sampled_episodes: 0
