# What the battle tasks share.
defaults:
  - _task
  - _self_

num_envs: ${worlds:${.backend},${.unreal.address},256,4}
random_actions: [full] # upstream's random controller also patrols
scripts: [[lined_attack, seq_fire, idle, march, random]] # kite comes with lined_attack
curriculum:
  shift: ${oc.select:for_env.self_play.shift,${oc.select:for_env.against_${oc.select:opponent.kind,nobody}.shift,0}}
  shift_prob: ${oc.select:for_env.against_${oc.select:opponent.kind,nobody}.shift_prob,1.0}
  delay: ${oc.select:for_env.against_${oc.select:opponent.kind,nobody}.delay,0}
  delay_prob: ${oc.select:for_env.against_${oc.select:opponent.kind,nobody}.delay_prob,1.0}
spawn:
  line_size: 10 # the line is centred for this many units
  rows: 2
observation:
  range: 1500
  objects: 1 # the centre marker
reward:
  kill: 0.1
  death: -0.05
