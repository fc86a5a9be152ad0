# @package _global_
# Behaviour cloning from saved episodes: algo=bc algo.episodes=FILE.npz
defaults:
  - _self_
  - override /league: none

algo:
  name: bc
  kind: bc
  episodes: null # from hmp-pl eval PLAYER --save-episodes FILE.npz
  hyper_network: false # init_from needs the same in the run that it starts
  sharing: team
  optimizer: muon
  learning_rate: 4.0e-3
  final_learning_rate_share: 0.03
  max_grad_norm: 1.0
  gradient_steps: 64 # in each update, whose own play is only watched
  batch_env_steps: 256
  gamma: ${oc.select:for_env.gamma,1.0} # of the returns that the critic learns
  value_weight: 1.0
horizon_env_steps: 204_800
evaluation:
  every_env_steps: ${share_of:${horizon_env_steps},0.2}
