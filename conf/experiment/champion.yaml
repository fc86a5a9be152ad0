# @package _global_
# Our best recipe for a strong team in a battle of two like teams. No script plays in training, or helps to pick best.ckpt.
defaults:
  - override /opponent: league
  - override /algo: ppo_ma

horizon_env_steps: 16_384_000
# Past the horizon there is no entropy bonus, so what it trains comes closer to its greedy play.
max_env_steps: ${share_of:${horizon_env_steps},1.07}
env:
  curriculum:
    # Else the drones learn to wait at the centre, and are missed wherever else the fight is.
    shift: ${oc.select:for_env.champion.shift,4000}
    shift_prob: 0.35 # an exploiter learns the task's own start, so the learner must know it well
    reward:
      death: ${oc.decode:'-${env.reward.kill}'} # so that the two sides cannot both gain by trading units
      # Else both keep away, and let the drawn hit points decide. Much more teaches both to rush.
      time_out: ${oc.select:for_env.champion.time_out,-0.4}
algo:
  entropy: 0.025
  final_entropy_share: 0.0
  final_learning_rate_share: 0.1
  step_cost: 0.0
opponent:
  capacity: 8
  self_prob: 0.25
  greedy_prob: 0.0
  learners:
    main_exploiter:
      every_updates: 2
      max_env_steps: 819_200 # with far fewer it only sharpens the copy
      join_win_rate: 0.75
      algo: &patient {entropy: 0.01}
      reward: &on_time {time_out: 0.0} # it may play for time
    # New weights learn to flee first, and then to shoot while they retreat, which no copy of the main learner finds.
    fresh_exploiter:
      role: main_exploiter
      matchmaking: even
      every_updates: 4
      algo: *patient
      reward: *on_time
      start: scratch
      max_env_steps: 307_200
      reset_prob: 0.2 # it needs about a million env steps to find anything
    # A copy that pays dearly for time, so that the learner keeps meeting an all-out attack.
    rusher:
      role: main_exploiter
      matchmaking: even
      every_updates: 6
      algo: {entropy: 0.01, step_cost: 0.025}
      max_env_steps: 204_800
    league_exploiter: null
evaluation:
  episodes: 128
  sampled_episodes: 0
