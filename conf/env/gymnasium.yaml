# @package _global_
# Anyone's Gymnasium environment: env=gymnasium env.id=[MODULE:]NAME
# pettingzoo.yaml explains the other keys.
defaults:
  - pettingzoo
  - _self_

env:
  kind: gymnasium
  backend: gymnasium
  id: null # as for gymnasium.make, which also gets env.kwargs
  agents: auto # one, or several: each place in the Tuple spaces is an agent
  rewards: shared # each agent learns from its team's sum; or own. The score is that sum either way
  time_limit: null # believes the flags; or a step at which a termination is a truncation; auto is its max_steps argument

for_env:
  gamma: 0.99
