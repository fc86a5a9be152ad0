# A pool of past selves, and of any scripts and runs named in opponent.players.
defaults:
  - _pool
  - learning/_self_play
  - _self_

name: self_play
self_prob: ${oc.select:for_env.self_play.self_prob,0.2}
greedy_prob: ${oc.select:for_env.self_play.greedy_prob,0.5} # a greedy past self is more decisive, and often stronger
latest_opponent_prob: 0.1
redraw_every_updates: 4
