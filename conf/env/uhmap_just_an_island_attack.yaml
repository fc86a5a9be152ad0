# The island's other demonstration: 100 planes fly against five targets.
defaults:
  - uhmap_just_an_island
  - _self_

name: uhmap_just_an_island_attack
teams:
  - [
      lead, lead, lead, lead, lead, lead, lead, lead, lead, lead,
      lead, lead, lead, lead, lead, lead, lead, lead, lead, lead,
      lead, lead, lead, lead, lead, lead, lead, lead, lead, lead,
      lead, lead, lead, lead, lead, lead, lead, lead, lead, lead,
      lead, lead, lead, lead, lead, lead, lead, lead, lead, lead,
      lead, lead, lead, wing, wing, wing, wing, wing, wing, wing,
      wing, wing, wing, wing, wing, wing, wing, wing, wing, wing,
      wing, wing, wing, wing, wing, wing, wing, wing, wing, wing,
      wing, wing, wing, wing, wing, wing, wing, wing, wing, wing,
      wing, wing, wing, wing, wing, wing, wing, wing, wing, wing,
      post_0, post_1, post_2, post_3, post_4,
    ]
units:
  post_0: &post { class_name: Commander, rings: -ring1=2500 -ring2=1800 -ring3=1700 }
  post_1: *post
  post_2: *post
  post_3: *post
  post_4: *post
spawn:
  places:
    lead: { start: [-70000, -200000, 3000], step: [0, 2000, 0], row_step: [-2000, 0, 0] }
    wing: { start: [-225000, -49000, 3000], step: [0, 2000, 0], row_step: [-2000, 0, 0] }
    post_0: { kind: rows, start: [140000, -162460, 2550], spread: [60000, 60000, 0] }
    post_1: { kind: rows, start: [52120, -100970, 2550], spread: [48000, 64000, 0] }
    post_2: { kind: rows, start: [52050, -32220, 2550], spread: [43000, 80000, 0] }
    post_3: { kind: rows, start: [36870, 49000, 2550], spread: [60000, 63560, 0] }
    post_4: { kind: rows, start: [22802, 117310, 2550], spread: [67018, 40000, 0] }
scripts: [[air_attack, air_show, random, passive]]
