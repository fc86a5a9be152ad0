# @package _global_
# The sizes that fill a large GPU. It needs more env steps to learn, and far less time.
defaults:
  - override /trainer: gpu

horizon_env_steps: ${share_of:${env.num_envs},6400} # 400 updates
env:
  num_envs: ${worlds_for:500000,${oc.select:env.teams,null}} # units in all; 16,384 worlds of 10 v 10
rollout:
  steps: 16
trainer:
  precision: bf16-mixed
for_env:
  ppo:
    chunk_agent_steps: 524_288
  q_learning:
    batch_sequences: ${share_of:${env.num_envs},0.125}
    buffer_env_steps: ${share_of:${env.num_envs},204} # 12 updates
    max_buffer_gib: 32
