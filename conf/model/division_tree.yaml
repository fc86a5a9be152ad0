# The general network, with one policy head for the team that splits until each agent has its own.
defaults:
  - general
  - _self_

name: division_tree
last_split_share: 0.8 # of the horizon; the splits are evenly spaced up to it
