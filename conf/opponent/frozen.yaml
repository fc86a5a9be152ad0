# Fixed runs or scripts: opponent=frozen opponent.players=RUN
defaults:
  - self_play
  - _self_

name: frozen
capacity: 0
matchmaking: uniform
greedy: true
yardstick: null
