# @package _global_
# What PyMARL and its descendants share. They count whole episodes and we count env steps, so an episode is taken to
# last for_env.episode_steps. Set that to the task's mean, and every count below follows.
#
# We cannot match these:
# - A batch has as many steps as their episodes, but in sequences of 16, each unrolled from the memory that was stored.
#   A recurrent network also leaves out what follows the end of a rollout, which is about an eighth of them.
# - Our agent has an encoder of entities, one more layer and layer norm, and is not given its last action.
# - A mixer reads an encoding of the whole field, and the critic stands in for a dead agent.
defaults:
  - _paper
  - _self_
  - override /algo: qmix

for_env:
  episode_steps: 64 # about a 10 v 10 battle
env:
  num_envs: 8
rollout:
  steps: ${per_world:${share_of:${for_env.episode_steps},8},${env.num_envs}} # an update is 8 episodes
model:
  width: 64
algo:
  mixer_width: 32
  hyper_width: 64
  final_learning_rate_share: 1.0
  max_grad_norm: 10.0
  gamma: 0.99
  scale_rewards: false
  epsilon: 1.0
  final_epsilon: 0.05
  epsilon_decay: linear
  sequence_steps: 16
  buffer_env_steps: ${share_of:${for_env.episode_steps},5000}
  max_buffer_gib: 2.0 # at 10 v 10 it takes 1.8
  # pymarl2 changes the rest.
  learning_rate: 5.0e-4
  td_lambda: 0.0
  epsilon_env_steps: 50_000
  gradient_steps: 8 # one for each episode
  target_every_steps: 200
  batch_sequences: ${share_of:${for_env.episode_steps},2} # 32 episodes
  start_env_steps: ${share_of:${for_env.episode_steps},32}
