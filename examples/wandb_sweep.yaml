# From the checkout: wandb sweep examples/wandb_sweep.yaml, then the `wandb agent` command that it prints.
project: hmp_pl
program: train.py
method: bayes
run_cap: 20
metric:
  name: eval/win_rate
  goal: maximize
parameters:
  algo.learning_rate: { distribution: log_uniform_values, min: 0.0005, max: 0.01 }
  algo.entropy: { distribution: log_uniform_values, min: 0.001, max: 0.03 }
  algo.gae_lambda: { distribution: uniform, min: 0.6, max: 0.95 }
  horizon_env_steps: { value: 1024000 }
command:
  - ${env}
  - ${interpreter}
  - ${program}
  - ${args_no_hyphens} # Hydra takes key=value, not the agent's default --key=value
