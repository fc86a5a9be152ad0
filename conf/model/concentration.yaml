# The actor sees only the entities that score best for the critic, among those in sight and those it remembers.
defaults:
  - general
  - _self_

name: concentration
top_k: 4
history: true # the dual form: a second choice, among the entities seen lately
threat_weight: 0.1 # of the loss for predicting the steps left to live
threat_steps: 10 # which is learned only where death is this near
