# 10 v 10 with support drones, fragile missile cars and slow, tough laser tanks.
defaults:
  - _battle
  - learning/_seeking
  - _self_

name: uhmap_adversial # upstream's spelling
max_steps: 142
teams:
  - [drone, missile, laser, missile, laser, missile, laser, missile, laser, drone]
  - [drone, missile, laser, missile, laser, missile, laser, missile, laser, drone]
units:
  drone:
    class_name: RLA_UAV_Support
    speed: 900
    hp: [40, 59]
    damage: 10
    cooldown: 3
    perception_range: 2500
    guard_range: 1800
    fire_range: 1700
    scale: 0.75
    dodge: 0
    initial_order: Idle;StaticAlert
    rings: -ring1=2500 -ring2=1800 -ring3=1700 # circles that Unreal draws round the unit
  missile:
    class_name: RLA_CAR
    speed: 600
    hp: [90, 109]
    damage: 45
    cooldown: 1
    perception_range: 2500
    guard_range: 1700
    fire_range: 1400
    scale: 0.75
    dodge: 0
    initial_order: Idle;AsFarAsPossible
  laser:
    class_name: RLA_CAR_Laser
    speed: 400
    hp: [180, 219]
    damage: 75
    cooldown: 1
    perception_range: 2000
    guard_range: 1400
    fire_range: 750
    scale: 0.75
    dodge: 0
    initial_order: Idle;AsFarAsPossible
