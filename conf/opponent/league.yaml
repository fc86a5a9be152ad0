# Self-play beside further learners, which look for its weaknesses and then join the pool.
defaults:
  - self_play
  - _self_

name: league
capacity: 12 # snapshots of each learner
learners: # by any name; null removes one
  main_exploiter:
    role: main_exploiter # plays the main learner as it is now
    matchmaking: even # among the main learner's snapshots, while it wins less than 0.2
    every_updates: 3 # it gets one world for every so many of the main learner's
    algo: {} # tunable keys that differ from the main learner's
    reward: {} # and values of env.reward that do
    start: main # after a reset it is a copy of the main learner; or scratch
    join_win_rate: 0.7
    max_env_steps: 307_200 # it joins after so many of its own, whatever it wins
    reset_prob: 1.0 # once it has joined
  league_exploiter:
    role: league_exploiter # plays the whole pool, and must beat all of it. The role main is never reset
    matchmaking: prioritised
    every_updates: 6
    start: scratch
    max_env_steps: 409_600
    reset_prob: 0.25
