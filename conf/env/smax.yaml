# @package _global_
# A map of SMAX, such as 2s3z or smacv2_5_units, against its scripted enemy: env=smax env.id=NAME. Needs the smax extra.
defaults:
  - batched
  - _self_

env:
  backend: smax
  kwargs: {} # for HeuristicEnemySMAX, whose defaults are JaxMARL's published settings
horizon_env_steps: 9_830_400
for_env:
  model: {width: 128}
  pqn: {passes: 1, epsilon_share: 0.1}
