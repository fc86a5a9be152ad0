# @package _global_
# Ablation: every agent always explores on its own.
algo:
  resonance:
    enabled: false
