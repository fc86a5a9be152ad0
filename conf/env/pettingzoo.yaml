# @package _global_
# Anyone's PettingZoo environment: env=pettingzoo env.id=MODULE
defaults:
  - override /model: general
  - override /algo: ppo_ma

env:
  kind: pettingzoo
  backend: pettingzoo
  id: null # a module with parallel_env, env or raw_env; installed, or in the current folder
  name: null # in metrics and reports; null is the id
  kwargs: {} # for that function, as env.kwargs.KEY=VALUE
  api: auto # parallel where the module has it; or parallel, aec
  num_envs: 32
  workers: auto # processes that step the worlds; 0 steps them in the trainer
  max_steps: null # the environment ends its episodes; or a step at which to truncate them, counting each AEC turn
  step_timeout: 120 # seconds that one world's step or reset may take
  teams: auto # see group_by; or together, apart, or lists of names such as [[red_*],[blue_*]]
  types: auto # likewise, within a team
  group_by: evidence # auto goes by the names and by the rewards in random play; or names
  headline: auto # win_rate where several teams are alike, else return
  parts: {} # how to read a part of the observation, as env.parts.NAME=vector, grid, planes, entities or ignored
  find_grids: sizes # the sizes of an array's axes tell its channels; with squares they come first only in [channel, n, n]
  max_entities: 32 # in a Sequence space
  use_state: true # the critic reads state(), if there is one
  heads: {} # env.heads.NAME.used_with=[ACTION,...] and env.heads.NAME.points_at=cells or slots
  empty_mask: refuse # or first: an agent whose mask allows nothing takes its first action
  illegal: mask # or penalise: an illegal move may be chosen, costs illegal_reward and is not played
  illegal_reward: -0.1
  idle_action: 0 # stands in for an illegal move in a parallel game

horizon_env_steps: 122_880
rollout:
  steps: ${per_world:1024,${env.num_envs}}
for_env:
  gamma: 0.97
  q_learning: {optimizer: adam, td_lambda: 0.6, target_every_steps: 50, gradient_steps: 16, buffer_env_steps: 200_000}
  ppo:
    optimizer: adam
    learning_rate: 2.0e-3
    entropy: 0.01
    final_entropy_share: 0.1
    final_learning_rate_share: 0.03
    step_cost: 0.0
    resonance: true
    passes: 4
    minibatches: 4
  self_play: {self_prob: 0.4, greedy_prob: 0.0}
evaluation:
  every_env_steps: ${share_of:${horizon_env_steps},0.125}
  episodes: 64
  sampled_episodes: 0
