# Each team has a carrier with a long gun, and 19 drones to launch from it.
defaults:
  - _battle
  - _self_

name: uhmap_carrier
level: UhmapCarrier
num_envs: ${worlds:${.backend},${.unreal.address},64,4}
max_steps: 100
teams:
  - &roster [
      carrier, drone, drone, drone, drone, drone, drone, drone, drone, drone,
      drone, drone, drone, drone, drone, drone, drone, drone, drone, drone,
    ]
  - *roster
units:
  carrier:
    class_name: Carrier
    speed: 900
    hp: 500
    damage: 100
    cooldown: 3
    perception_range: 5000
    guard_range: 4800
    fire_range: 4800
    dodge: 0
    initial_order: Idle;StaticAlert
  drone:
    class_name: SmallDrone
    speed: 400
    hp: 110
    damage: 75
    cooldown: 1 # 3 once it has been launched
    perception_range: 2000
    guard_range: 1400
    fire_range: 1300
    scale: 0.7
    dodge: 0
    initial_order: Idle;StaticAlert
    carrier: 0 # it starts on this member of its team
spawn:
  places:
    carrier: { kind: line, air: true }
actions: [carrier]
random_actions: ${.actions}
scripts: [[carrier_assault, random, passive]]
observation:
  health_scale: 200
unreal:
  version: "3.8"
