# Several ranks on this machine, which share the env.num_envs worlds out among them and average their gradients.
defaults:
  - default
  - _self_

devices: 2
