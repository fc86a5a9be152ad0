# Eight laser cars against six missile cars that outrange them, among walls and rocks.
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
    speed: 600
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
    speed: 300
    hp: [90, 109]
    damage: 18
    cooldown: 1
    perception_range: 3500
    guard_range: 3000
    fire_range: 3000
    scale: 0.75
    dodge: 0
    initial_order: Idle;AsFarAsPossible
obstacles: # three staggered rows of walls between the lines, and rocks that are drawn for each episode
  wall:
    shape: box
    length: 1400
    width: 150
    turns: true
    at: [
      [-2000, -1200], [0, -1200], [2000, -1200],
      [-3000, 0], [-1000, 0], [1000, 0], [3000, 0],
      [-2000, 1200], [0, 1200], [2000, 1200],
    ]
  rock: { shape: round, radius: [150, 350], count: 10, area: [-4000, -4000, 4000, 4000] }
spawn:
  line_size: null
  depth: 2500
observation:
  range: 2500
  obstacles: 4
