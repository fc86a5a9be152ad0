# The running job reads this file between updates. Uncomment a line, change it and save.
# A value replaces the one in config.yaml, so annealing still applies on top of it.
save_now: false
stop: false
# max_updates: 7
# max_env_steps: 1280
# max_minutes: null
# algo.learning_rate: 0.001
# algo.final_learning_rate_share: 0.1
# algo.max_grad_norm: 10.0
# algo.gamma: 0.99
# algo.td_lambda: 0.8
# algo.epsilon: 1.0
# algo.final_epsilon: 0.05
# algo.target_every_steps: 8
# algo.gradient_steps: 8
# league.frontier_prob: 0.5
# evaluation.every_env_steps: 128
