# An air show of ten planes, with no reward.
defaults:
  - _task
  - _self_

name: uhmap_just_an_island
untrainable: it is a demonstration with no reward
level: UhmapJustAnIsland
num_envs: ${worlds:${.backend},${.unreal.address},4,1}
max_steps: 5000
teams:
  - [lead, lead, lead, lead, lead, wing, wing, wing, wing, wing]
units:
  lead: { class_name: PlaneAgent }
  wing: { class_name: PlaneAgent }
spawn:
  places:
    lead: &ranks
      kind: rows
      start: [-58000, -10000, 3000]
      step: [0, 5000, 0]
      columns: 10
      row_step: [-5000, 0, 0]
      yaw: 90
    wing:
      <<: *ranks
      start: [-58000, 30000, 6000]
actions: [plane]
scripts: [[air_show, random, passive]]
observation:
  range: 1500
result:
  otherwise: draw
reward: { win: 0.0, loss: 0.0, draw: 0.0 }
unreal:
  version: "3.8"
