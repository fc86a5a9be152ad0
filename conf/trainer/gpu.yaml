# Networks on one GPU. On a CUDA device the simulator joins them, and updates are replayed as graphs.
defaults:
  - default
  - _self_

accelerator: gpu
