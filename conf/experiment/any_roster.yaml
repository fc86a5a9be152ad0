# @package _global_
# One policy for every team size: each episode fields a random part of these rosters.
defaults:
  - override /algo: ppo_ma

env:
  teams:
    - &roster [drone, missile, laser, missile, laser, drone, missile, laser, missile, laser,
      drone, missile, laser, missile, laser, drone, missile, laser, missile, laser,
      drone, missile, laser, missile, laser, drone]
    - *roster
  spawn:
    line_size: null
  curriculum:
    # Small fights turn on single units, and take longest to learn. What works with 18 carries over to larger teams.
    team_size: {start: [4, 8], end: [4, 18]}
    horizon_share: 0.4
algo:
  average_share: 0.1
horizon_env_steps: 4_096_000
evaluation:
  every_env_steps: ${share_of:${horizon_env_steps},0.1}
  episodes: 128
  sampled_episodes: 0
for_env:
  against_script: null # its starts vary enough
