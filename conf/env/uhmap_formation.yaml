# 20 v 20 flyers that cannot stop and fire only ahead, among four roaming killing cubes.
defaults:
  - _battle
  - _self_

name: uhmap_formation
level: UhmapFormation
num_envs: ${worlds:${.backend},${.unreal.address},64,4}
max_steps: 100
teams:
  - &roster [
      flyer, flyer, flyer, flyer, flyer, flyer, flyer, flyer, flyer, flyer,
      flyer, flyer, flyer, flyer, flyer, flyer, flyer, flyer, flyer, flyer,
    ]
  - *roster
units:
  flyer:
    class_name: Lv3_MomentumAgentWithHp
    speed: 400 # it cruises at 500 regardless
    hp: 110
    perception_range: 2000
    scale: 0.7
    dodge: 0
spawn:
  places:
    flyer: { kind: line, air: false }
actions: [momentum]
random_actions: ${.actions}
scripts: [[random, passive]]
observation:
  objects: 5 # the round wall's centre, and the cubes
  speed_scale: 500
unreal:
  version: "3.8"
