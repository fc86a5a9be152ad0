# League training with advantages weighted so that rare unit types are not drowned by numerous ones.
defaults:
  - hete_league
  - _self_

name: prioritised_league
type_priority: 0.5
