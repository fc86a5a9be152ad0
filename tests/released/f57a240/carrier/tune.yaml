# The running job reads this file between updates. Uncomment a line, change it and save.
# A value replaces the one in config.yaml, so annealing still applies on top of it.
save_now: false
stop: false
# max_updates: 7
# max_env_steps: 1280
# max_minutes: null
# algo.learning_rate: 0.004
# algo.final_learning_rate_share: 0.03
# algo.max_grad_norm: 0.5
# algo.entropy: 0.01
# algo.final_entropy_share: 0.3
# algo.step_cost: 0.0
# algo.gamma: 1.0
# algo.gae_lambda: 0.9
# algo.clip: 0.2
# algo.value_weight: 1.0
# algo.resonance.enabled: true
# algo.resonance.max_eta: 0.5
# algo.resonance.min_prob: 0.05
# league.frontier_prob: 0.5
# evaluation.every_env_steps: 128
