# 10 v 10 with the three-type roster of the published league run.
defaults:
  - _battle
  - learning/_independent
  - _self_

name: uhmap_large_scale
max_steps: 125
teams:
  - [drone, missile, laser, missile, laser, missile, laser, missile, laser, drone]
  - [drone, missile, laser, missile, laser, missile, laser, missile, laser, drone]
units:
  drone:
    class_name: RLA_UAV_Support
    speed: 900
    hp: [50, 50]
    damage: 10
    cooldown: 3
    perception_range: 2500
    guard_range: 1800
    fire_range: 1700
    scale: 1
    dodge: 0
    initial_order: Idle;StaticAlert
    rings: -ring1=2500 -ring2=1800 -ring3=1700 # circles that Unreal draws round the unit
  missile:
    class_name: RLA_CAR
    speed: 600
    hp: [145, 154]
    damage: 20
    cooldown: 1
    perception_range: 2500
    guard_range: 1700
    fire_range: 1400
    scale: 1
    dodge: 0
    initial_order: Idle;AsFarAsPossible
    rings: -Ring1=2500 -Ring2=1700 -Ring3=1400
  laser:
    class_name: RLA_CAR_Laser
    speed: 720
    hp: [95, 104]
    damage: 20
    cooldown: 1
    perception_range: 2000
    guard_range: 1400
    fire_range: 750
    scale: 1
    dodge: 0
    initial_order: Idle;AsFarAsPossible
    rings: -Ring1=2000 -Ring2=1400 -Ring3=750
