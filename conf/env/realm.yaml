# @package _global_
# A tile world that never resets: 8 populations of 16 forage and fight, and each learns to live long.
defaults:
  - override /opponent: learner
  - override /model: general
  - override /algo: ppo_ma

env:
  kind: realm
  name: realm
  backend: native
  num_envs: 64 # realms, each with a map of its own
  cap: 128 # the most agents alive in a realm; a multiple of the populations
  populations: ${share_of:${env.cap},0.0625} # one for every 16 agents
  draw_cap: false # each realm draws a cap of its own, a multiple of the populations up to the above
  combat: true
  slots: 32 # the nearest agents in sight that are described; the grid counts them all
  season_ticks: 128 # training reports on the lives that ended in each
  census: # evaluation follows the lives that begin in a realm's first ticks, each to its death or to max_age
    birth_ticks: 256
    max_age: 512
  terrain:
    size: 62 # tiles on a side, inside the lava
    wavelength: 10 # of the broadest octave of noise, in tiles
    octaves: 3
    # Shares of the land, from the lowest to the highest. Grass lies between the forests.
    water: 0.15
    low_forest: 0.1
    high_forest: 0.15
    stone: 0.15
  rules:
    health: 10
    food: 32
    water: 32
    meal: 5
    drink: 5
    immune_ticks: 15
    regrowth: 0.025 # the chance, each tick, that scrub turns back into forest
    sight: 7 # tiles in each direction
  styles:
    melee: { reach: 1, damage: 10, freeze_ticks: 0 }
    ranged: { reach: 2, damage: 2, freeze_ticks: 0 }
    mage: { reach: 3, damage: 1, freeze_ticks: 3 }

horizon_env_steps: 245_760 # each network learns from only its own population, an eighth of the agents
rollout:
  steps: ${per_world:1024,${env.num_envs}}
for_env:
  model:
    entity_width: 16
    identity: false # a place in a population means nothing, and without it a network fits populations of any size
  gamma: 0.97
  ppo:
    learning_rate: 6.0e-3
    entropy: 0.01
    final_learning_rate_share: 0.1
    final_entropy_share: 0.1
    gae_lambda: 0.85
    passes: 1
    minibatches: 12
evaluation:
  every_env_steps: ${share_of:${horizon_env_steps},0.25}
  episodes: 4 # realms
  sampled_episodes: 4
