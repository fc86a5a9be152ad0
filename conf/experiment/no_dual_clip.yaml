# @package _global_
# Ablation: plain PPO's clip alone.
algo:
  dual_clip: null
