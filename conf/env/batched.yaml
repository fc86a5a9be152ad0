# @package _global_
# Your own batch of worlds as tensors, which a plugin registers: env=batched env.id=NAME
defaults:
  - override /model: general
  - override /algo: mappo

env:
  kind: batched
  backend: batched
  id: null
  name: null # in metrics and reports; null takes it from the id
  kwargs: {} # for the environment, as env.kwargs.KEY=VALUE
  num_envs: 256
  max_steps: 10_000 # an episode that has not ended by then is truncated

horizon_env_steps: 1_024_000
for_env:
  gamma: 0.99
  q_learning: {optimizer: adam, td_lambda: 0.6, target_every_steps: 50, gradient_steps: 16}
  ppo: {step_cost: 0.0, passes: 2}
  self_play: {self_prob: 0.4, greedy_prob: 0.0}
evaluation:
  every_env_steps: ${share_of:${horizon_env_steps},0.1}
  sampled_episodes: 0
