# @package _global_
# Searches for the best evaluation score: python train.py -m sweep=optuna
defaults:
  - override /hydra/sweeper: optuna

horizon_env_steps: 1_024_000 # short, so that fast learners score higher

hydra:
  mode: MULTIRUN
  sweeper:
    direction: maximize
    n_trials: 20
    n_jobs: 1
    max_failure_rate: 1.0 # a trial that diverges does not end the study
    sampler:
      seed: 0
    params: # a study searches those of these that its algorithm has
      algo.learning_rate: tag(log, interval(0.0005, 0.01))
      algo.entropy: tag(log, interval(0.001, 0.03))
      algo.gae_lambda: interval(0.6, 0.95)
      algo.td_lambda: interval(0.3, 0.95)
      algo.final_epsilon: tag(log, interval(0.01, 0.1))
