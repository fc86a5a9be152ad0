# @package _global_
# Our best recipe for a strong team in a battle of two like teams. No script plays in training, or helps to pick best.ckpt.
defaults:
  - override /opponent: league
  - override /algo: ppo_ma

horizon_env_steps: 11_264_000
# Past the horizon there is no entropy bonus. The policy sharpens, so that a greedy copy gains little on it.
# Much later it has too little chance left in it, and can be exploited again.
max_env_steps: ${share_of:${horizon_env_steps},1.15}
env:
  reward:
    death: ${oc.decode:'-${env.reward.kill}'} # zero-sum, so that the two sides cannot both gain by trading units
algo:
  entropy: 0.025
  final_entropy_share: 0.0
  final_learning_rate_share: 0.15
  step_cost: 0.002
opponent:
  capacity: 8
  self_prob: 0.25
  learners:
    main_exploiter:
      every_updates: 6
      algo: &patient {entropy: 0.01, step_cost: 0.0}
    # New weights learn to flee first, and then to shoot while they retreat, which no copy of the main learner finds.
    fresh_exploiter:
      role: main_exploiter
      matchmaking: even
      every_updates: 3
      algo: *patient
      start: scratch
      max_env_steps: 307_200
      reset_prob: 0.2 # it needs about a million env steps to find anything
    league_exploiter: null
checkpoint:
  best: newest # late ratings differ by less than their noise
evaluation:
  episodes: 128
  sampled_episodes: 0
