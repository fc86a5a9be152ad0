# @package _global_
# Independent PPO: as mappo, but the critic reads only what its agent sees.
defaults:
  - mappo
  - _self_

algo:
  name: ippo
  critic: local
  local_critic_gain: ${oc.select:for_env.independent.local_critic_gain,1.0}
  forward_gamma: ${oc.select:for_env.independent.forward_gamma,null}
