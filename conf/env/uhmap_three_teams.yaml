# Three teams of uhmap_adversial's ten; when one is wiped out, the larger of the others wins.
defaults:
  - uhmap_adversial
  - _self_

name: uhmap_three_teams
num_envs: ${worlds:${.backend},${.unreal.address},64,4}
curriculum: {shift: '${oc.select:for_env.self_play.shift,0}', shift_prob: 1.0, delay: 0, delay_prob: 1.0}
spawn:
  depth: 3000 # so that the ends of the lines start out of range
teams:
  - &roster [drone, missile, laser, missile, laser, missile, laser, missile, laser, drone]
  - *roster
  - *roster
