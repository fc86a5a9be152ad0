# Only metrics.jsonl.
defaults:
  - wandb
  - _self_

mode: disabled
