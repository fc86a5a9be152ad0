# A task variant: four fast missile cars against six tanks.
#   hmp-pl train --config-dir examples/conf env=outnumbered
defaults:
  - uhmap_adversial
  - _self_

name: outnumbered
teams:
  - [drone, missile, missile, missile, missile]
  - [laser, laser, laser, laser, laser, laser]
units:
  missile: { speed: 800 }
reward:
  death: -0.1
