# @package _global_
# The network, settings and league rule of Unreal-MAP's shipped 10 v 10 run.
defaults:
  - override /model: published

# An update is 8,192 env steps, which is about upstream's 128 episodes. Its checkpoint is from update 2,677.
horizon_env_steps: 21_929_984
env:
  num_envs: ${worlds:${.backend},${.unreal.address},128,4}
  mask_dead_targets: false
  curriculum: null
rollout:
  steps: ${per_world:8192,${env.num_envs}}
algo:
  optimizer: adam
  learning_rate: 1.0e-4
  final_learning_rate_share: 1.0
  entropy: 0.05
  final_entropy_share: 1.0
  step_cost: 0.0
  gamma: 0.99
  forward_gamma: null # upstream sets 0.95, but it has no effect on a level with a key object
  gae_lambda: 0.95
  value_weight: 1.0
  passes: 24
  minibatches: 1
  resonance:
    schedule: cos
    max_eta: 0.5
    min_prob: 0.05
    start_env_steps: 8_192
    cycle_env_steps: 8_192_000
league:
  frontier_types: 2
  frontier_prob: 0.2
  newest: 3
  exclude_zero: true
  keep_best: false
evaluation:
  every_env_steps: 81_920
  episodes: 128
for_env:
  ppo: {resonance: true} # also in self-play
