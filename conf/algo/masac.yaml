# @package _global_
# Soft actor-critic with two central critics, for continuous actions.
defaults:
  - _off_policy@algo
  - _self_
  - override /league: none

algo:
  name: masac
  kind: masac
  temperature: ${oc.select:for_env.off_policy.temperature,0.1} # the entropy's weight at the start; it is then learned
  target_entropy: -1.0 # for each head, with its bounds taken as -1 and 1
