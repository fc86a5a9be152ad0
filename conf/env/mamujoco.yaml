# @package _global_
# A robot whose joints are shared out among agents: env.kwargs.scenario=Ant env.kwargs.agent_conf=2x4. Needs the mamujoco extra.
defaults:
  - pettingzoo
  - _self_

env:
  name: mamujoco
  id: gymnasium_robotics.envs.multiagent_mujoco.mamujoco_v1
  kwargs: {scenario: HalfCheetah, agent_conf: 2x3}
  num_envs: 16
  teams: together
horizon_env_steps: 307_200
for_env:
  gamma: 0.99
  ppo: {entropy: 0.0, learning_rate: 1.0e-3}
evaluation:
  episodes: 8
