# Eight laser cars against six missile cars that outrange them, among rocks and walls that are drawn for each episode.
defaults:
  - _battle
  - _self_

name: uhmap_cover
max_steps: 142
teams:
  - [laser, laser, laser, laser, laser, laser, laser, laser]
  - [missile, missile, missile, missile, missile, missile]
scripts: [[lined_attack_fourths, seq_fire, idle, march, random]]
units:
  laser:
    class_name: RLA_CAR_Laser
    speed: 500
    hp: [90, 109]
    damage: 40
    cooldown: 1
    perception_range: 2500
    guard_range: 1400
    fire_range: 750
    scale: 0.75
    dodge: 0
    initial_order: Idle;AsFarAsPossible
  missile:
    class_name: RLA_CAR
    speed: 500
    hp: [90, 109]
    damage: 25
    cooldown: 1
    perception_range: 2500
    guard_range: 2200
    fire_range: 1800
    scale: 0.75
    dodge: 0
    initial_order: Idle;AsFarAsPossible
obstacles:
  rock: { shape: round, radius: [150, 350], count: 12, area: [-3500, -3500, 3500, 3500] }
  wall: { shape: box, length: [600, 1200], width: 150, yaw: [0, 180], count: 8, area: [-3500, -3500, 3500, 3500] }
spawn:
  line_size: null
observation:
  range: 2500
  obstacles: 4
