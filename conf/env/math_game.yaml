# @package _global_
# 40 agents, of whom one must break ranks: a greedy return of about 5 without policy resonance, and up to 7 with it.
defaults:
  - override /model: general
  - override /league: none

env:
  kind: diagnostic
  name: math_game
  game: math_game
  backend: native
  num_envs: 32

horizon_env_steps: 67_200
rollout:
  steps: 7
for_env:
  model: {width: 32}
  ppo:
    optimizer: adam
    learning_rate: 3.0e-3
    final_learning_rate_share: 1.0
    final_entropy_share: 1.0
    passes: 2
    minibatches: 1
    gae_lambda: 0.0
    max_eta: 0.75
    start_share: 0.1
    cycle_share: 0.2
evaluation:
  every_env_steps: ${share_of:${horizon_env_steps},0.25}
  episodes: 1024
  sampled_episodes: 256
