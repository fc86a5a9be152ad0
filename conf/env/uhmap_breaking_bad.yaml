# Two cars escort a fragile drone that must hover over a landmark for 5 s; two cars defend.
defaults:
  - _task
  - learning/_long_mission
  - _self_

name: uhmap_breaking_bad
level: UhmapBreakingBad
max_steps: 30
teams:
  - [blue, blue, vip]
  - [red, red]
units:
  blue: { class_name: RLA_CAR, speed: 600, hp: 100, damage: 10, cooldown: 1, dodge: 0.1 }
  vip: { class_name: RLA_UAV_VIP, speed: 1000, hp: 1, damage: 10, cooldown: 1.0e+10, dodge: 0.5 }
  red: { class_name: RLA_CAR_RED, speed: 700, hp: 100, damage: 10, cooldown: 0.5, dodge: 0.1 }
spawn:
  places:
    blue: { kind: rows, start: [3254, 3891, 500], step: [0, 100, 0] }
    vip: { kind: points, points: [[4000, 4000, 1000]] }
    red:
      kind: points
      points: [[-500, 0, 500], [1000, 0, 500], [-1500, 0, 500], [2000, 0, 500], [-2500, 0, 500], [3000, 0, 500]]
scripts:
  - [raid, blue_strategy, seek_landmark, stand_guard, random, passive]
  - [repel, red_strategy, guard_landmark, stand_guard, random, passive]
observation:
  range: 1500
  allies: 4
  objects: 2 # the landmarks
  length_scale: 2000
reward:
  kill: 0.1
  win: 5.0
  loss: -5.0
  object_distance: -1.0e-5 # on each step, for each cm between a unit and its nearest landmark
result:
  winners: { LandmarkHacked: 0, VipDroneFallen: 1, TimeMaxCntReached: 1, Team_0_AllDead: 1, Team_1_AllDead: 1 }
# Random play never wins, so the escort starts against slow defenders.
curriculum:
  side: 0
  units:
    red:
      speed: { start: [10, 700] }
  reward:
    time_out: 3.0 # a milder loss; else it learns to lose the drone early, which ends the cost of distance
  min_win_rate: 0.2
