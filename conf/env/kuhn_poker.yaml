# @package _global_
# OpenSpiel's Kuhn poker by self-play, whose result `hmp-pl exploit RUN --exact --sample` checks. Needs the open_spiel extra.
defaults:
  - pettingzoo
  - _self_
  - override /opponent: self_play

env:
  name: kuhn_poker
  id: hmp_pl.envs.open_spiel
  kwargs: {game: kuhn_poker}
  num_envs: 128
  workers: 0
  teams: apart
  headline: return
horizon_env_steps: 614_400
rollout:
  steps: ${per_world:1024,${env.num_envs}}
for_env:
  model: {width: 32}
  gamma: 1.0
  # Play circles round the equilibrium. Steady entropy and small steps draw it in.
  ppo: {entropy: 0.2, final_entropy_share: 1.0, learning_rate: 1.0e-3, gae_lambda: 1.0, passes: 1, minibatches: 4}
  self_play: {self_prob: 1.0}
evaluation:
  episodes: 256
