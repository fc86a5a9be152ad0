# @package _global_
# The Multi-Agent Transformer: as mappo, with a network that chooses the agents' actions in turn.
defaults:
  - mappo
  - _self_
  - override /model: general

algo:
  name: mat
  kind: mat
  blocks: 1 # in the encoder, and in the decoder
  attention_heads: 1 # must divide model.width
  pointers: true # it aims at entities and cells as model=general does; false leaves only the paper's plain outputs
