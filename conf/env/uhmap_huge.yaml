# 50 v 50 with the units of uhmap_large_scale at half size.
defaults:
  - uhmap_large_scale
  - _self_

name: uhmap_huge
num_envs: ${worlds:${.backend},${.unreal.address},32,4}
max_steps: 150
spawn:
  line_size: 50
  rows: 4
teams:
  - &roster [
      drone, missile, laser, missile, laser, missile, laser, missile, laser, missile,
      laser, missile, laser, missile, laser, missile, laser, missile, laser, missile,
      laser, missile, laser, missile, laser, missile, laser, missile, laser, missile,
      laser, missile, laser, missile, laser, missile, laser, missile, laser, missile,
      laser, missile, laser, missile, laser, missile, drone, drone, drone, drone,
    ]
  - *roster
units:
  drone: { scale: 0.5 }
  missile: { scale: 0.5 }
  laser: { scale: 0.5 }
