# A demonstration of determinism, with no reward: 200 balls are dropped.
defaults:
  - _task
  - _self_

name: uhmap_reproduce
untrainable: it is a demonstration with no reward
level: UhmapReproduce
num_envs: ${worlds:${.backend},${.unreal.address},4,1}
max_steps: 50
teams:
  - [
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
      ball, ball, ball, ball, ball, ball, ball, ball, ball, ball,
    ]
units:
  ball: { class_name: DummyAgent, speed: 1000, scale: 0.25, dodge: 0 }
spawn:
  places:
    ball: { kind: grid, start: [-400, -1091.19458, 1300], end: [400, -1091.19458, 900] }
actions: [paint]
scripts: [[paint, random, passive]]
reward: { win: 0.0, loss: 0.0, draw: 0.0 }
unreal:
  version: "3.8"
