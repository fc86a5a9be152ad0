defaults:
  - _self_
  - opponent: standard
  - model: relative
  - league: teammates
  - algo: hete_league
  - rollout: local
  - env: uhmap_adversial # after the groups whose choice or values an environment may change
  - trainer: default
  - logger: wandb
  - callbacks: none
  - experiment: null
  - debug: null
  - sweep: null
  - override hydra/job_logging: none

seed: 0
side: 0 # the team that learns; with several learners, the one whose score ranks the checkpoints
run_dir: null # by default a new folder under outputs/; for a sweep, the parent of the jobs' folders
resume: null # a run folder or checkpoint to continue; auto starts the run in run_dir, or continues it
init_from: null # a run folder or checkpoint whose weights start a new run
threads: null # CPU threads in all; by default the cores available

# Schedules run over the horizon. Stopping early or raising a budget does not reshape them.
horizon_env_steps: 2_457_600

# Training stops at the first of these that is reached. They are totals over the whole run.
max_env_steps: ${horizon_env_steps}
max_updates: null
max_minutes: null

evaluation:
  every_env_steps: ${share_of:${horizon_env_steps},0.04}
  episodes: 256 # greedy; the score ranks checkpoints and league members
  sampled_episodes: 64
  nash_conv: false # in a small OpenSpiel game, also log the exact NashConv of sampled play

checkpoint:
  every_seconds: 20 # last.ckpt is also written with every other checkpoint and on stopping
  keep_every_env_steps: ${share_of:${horizon_env_steps},0.2}
  best: auto # which evaluated update is best.ckpt: highest or newest; auto is newest in self-play, and else highest

logger:
  # W&B's keys. What is left open follows wandb's own settings, such as `wandb offline` and WANDB_PROJECT.
  mode: disabled # logger=wandb makes it auto: online if wandb has a key and was not told otherwise, else offline
  project: null # by default hmp_pl
  entity: null
  group: null
  name: null # by default task, algorithm and seed
  tags: []
  replay_every_env_steps: ${share_of:${horizon_env_steps},0.2} # null logs no replays
  matrix_episodes: 64 # for each cell of the policy matrix that is logged at the end; 0 skips it

callbacks: {} # Lightning's, each with a _target_

for_env: {} # values that suit an environment, which the algorithms' presets take in place of their own

hydra:
  # We make the run folder ourselves, once the config has passed its checks.
  run:
    dir: .
  output_subdir: null
  sweep:
    dir: ${sweep_dir:${run_dir}}
    subdir: ${hydra.job.num}
  callbacks:
    check_sweep:
      _target_: hmp_pl.commands.train.CheckSweep
  help:
    app_name: hmp-pl train
    template: |
      Train a team. Override any key below as key=value, and choose a group as group=option.

        hmp-pl train env=uhmap_adversial algo=hete_league
        hmp-pl train -m seed=0,1,2 algo=hete_league,ppo_ma
        hmp-pl train resume=RUN

      == Groups ==
      $APP_CONFIG_GROUPS
      == Config ==
      $CONFIG
