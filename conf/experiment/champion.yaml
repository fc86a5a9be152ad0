# @package _global_
# Our best recipe for a strong team in a battle of two like teams. No script plays in training, or helps to pick best.ckpt.
defaults:
  - override /opponent: league
  - override /algo: ppo_ma

horizon_env_steps: 10_240_000 # raise it for a stronger team; nothing else need change
env:
  num_envs: 512
  curriculum:
    # Else the drones learn to wait at the centre, and are missed wherever else the fight is.
    shift: ${oc.select:for_env.champion.shift,3000}
    shift_prob: 0.3 # an exploiter learns the task's own start, so the learner must know it well
    reward:
      death: ${oc.decode:'-${env.reward.kill}'} # so that the two sides cannot both gain by trading units
rollout:
  steps: 16
for_env:
  champion: {clock: true} # for model=relative; the other models have none
algo:
  minibatches: 16 # with fewer, the exploiters' shares of them are too few to keep up
  entropy: 0.01
  final_entropy_share: 0.2
  final_learning_rate_share: 0.2
  step_cost: 0.0
  average_share: 0.05
opponent:
  capacity: 8
  self_prob: 0.4
  latest_opponent_prob: 0.0
  greedy_prob: 0.25
  priority_power: 6 # else the many entries that it draws with crowd out the few that beat it
  learners:
    # New weights learn to flee first, and then to shoot while they retreat, which no copy of the main learner finds.
    fresh_exploiter: &fresh
      role: main_exploiter
      matchmaking: latest
      every_updates: 2
      algo: {entropy: 0.006, final_entropy_share: 1.0, final_learning_rate_share: 0.8}
      reward: {death: '${env.reward.death}'} # if a death cost as much as a kill pays, it would be slow to stop fleeing
      start: scratch
      max_env_steps: 409_600
      join_win_rate: 1.0
      reset_prob: 0.03 # it needs some millions of env steps to play well
    staller:
      <<: *fresh
      reward: {death: '${env.reward.death}', time_out: 0.2}
      reset_prob: 0.0 # against a strong learner, new weights seldom find this style again
    main_exploiter:
      every_updates: 4
      max_env_steps: 409_600
      join_win_rate: 0.75
    # A copy that pays dearly for time, so that the learner keeps meeting an all-out attack.
    rusher:
      role: main_exploiter
      matchmaking: even
      every_updates: 4
      algo: {step_cost: 0.025}
      max_env_steps: 204_800
    league_exploiter: null
evaluation:
  episodes: 128
  sampled_episodes: 0
