# @package _global_
# The realm without attacks: populations compete only for food and water.
defaults:
  - realm
  - _self_

env:
  name: realm_forage
  combat: false
horizon_env_steps: 102_400 # more than twice as many agents are alive at each step
