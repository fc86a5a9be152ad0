# @package _global_
# Ablation: the networks are not told who the teammates are.
algo:
  hyper_network: false
