# @package _global_
# A scenario of VMAS, such as navigation or balance: env=vmas env.id=NAME. Needs the vmas extra.
defaults:
  - batched
  - _self_

env:
  backend: vmas
  kwargs: {} # the scenario's, and continuous_actions=false for discrete ones
  num_envs: 512
  max_steps: 100 # as in BenchMARL's navigation and balance
for_env:
  gamma: 0.95
  ppo: {entropy: 0.001}
  off_policy: {temperature: 0.03}
