# @package _global_
# Three agents must agree on a random door. Sampling, a joint policy returns up to 6.25, and independent actors 2.29.
defaults:
  - override /model: general
  - override /algo: mat

env:
  kind: diagnostic
  name: agreement
  game: agreement
  backend: native
  num_envs: 128

horizon_env_steps: 61_440
rollout:
  steps: 8
for_env:
  model: {width: 32}
  ppo: {optimizer: adam, learning_rate: 2.0e-3, entropy: 0.05, passes: 2, minibatches: 2}
evaluation:
  every_env_steps: ${share_of:${horizon_env_steps},0.25}
  episodes: 4
  sampled_episodes: 256
checkpoint:
  best: newest # the guard learns where a greedy team goes, so its score says nothing
