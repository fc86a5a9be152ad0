# @package _global_
# Two agents must load each food together. The best return, summed over them, is 1. Needs the lbforaging extra.
defaults:
  - gymnasium
  - _self_
  - override /model: recurrent # without a memory, greedy agents that block each other do so for ever

env:
  name: foraging
  id: lbforaging:Foraging-8x8-2p-2f-coop-v3
  num_envs: 128
  time_limit: auto # the library reports its time limit as a termination

horizon_env_steps: 1_966_080
rollout:
  steps: 32
for_env:
  gamma: 0.95
  ppo: {passes: 2}
  q_learning:
    optimizer: muon
    learning_rate: 3.0e-3
    # Reaching further back gets it past the habit of eating one food and stopping.
    gamma: 0.97
    td_lambda: 0.6
    final_epsilon: 0.1
    epsilon_decay: exponential
    epsilon_share: 0.2
    gradient_steps: 24
    target_every_steps: 8
    batch_sequences: 64
    buffer_env_steps: 100_000
evaluation:
  every_env_steps: ${share_of:${horizon_env_steps},0.1}
  episodes: 128
