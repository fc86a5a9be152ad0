# 20 v 20 flyers; the team that holds the flag for longer wins.
defaults:
  - _task
  - learning/_won_on_time
  - _self_

name: uhmap_flag_capture
level: UhmapFlagCapture
num_envs: ${worlds:${.backend},${.unreal.address},64,4}
max_steps: 100
teams:
  - [
      heavy, heavy, heavy, heavy, heavy, heavy, heavy, heavy, heavy, heavy,
      heavy, heavy, heavy, heavy, heavy, heavy, heavy, heavy, heavy, heavy,
    ]
  - [
      light, light, light, light, light, light, light, light, light, light,
      light, light, light, light, light, light, light, light, light, light,
    ]
units: # team 0 has twice the hit points, as upstream
  heavy: &flyer
    class_name: Lv3_MomentumAgentWithHp
    speed: 400 # it cruises at 500 regardless
    hp: 280
    perception_range: 2000
    scale: 0.7
    dodge: 0
  light:
    <<: *flyer
    hp: 140
spawn:
  line_size: null # each team's own size
  rows: 2
  places:
    heavy: { kind: line, air: false }
    light: { kind: line, air: false }
actions: [momentum_low]
scripts: [[capture_flag, random, passive]]
observation:
  range: 10000
  allies: 7
  enemies: 7
  objects: 2 # the round wall's centre, and the flag
  length_scale: 2000
  speed_scale: 500
reward:
  flag: 0.005 # for each step on which the team holds it
  loss: 0.0
  draw: 0.0
  outcome_replaces_step: true
result:
  otherwise: flag
  ties_go_to: 0 # as upstream; null makes a tie a draw
unreal:
  version: "3.14"
