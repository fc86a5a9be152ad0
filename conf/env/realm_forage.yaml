# @package _global_
# The realm without attacks: populations compete only for food and water.
defaults:
  - realm
  - _self_

env:
  name: realm_forage
  combat: false
