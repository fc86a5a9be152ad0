# @package _global_
# Independent Q-learning: each agent learns the value of its own actions, from a replay buffer.
defaults:
  - _q_learning@algo
  - _self_
  - override /league: none

algo:
  name: iql
  forward_gamma: ${oc.select:for_env.independent.forward_gamma,null}
  mean_gain: ${oc.select:for_env.independent.mean_gain,1.0}
