# @package _global_
# Four robots fetch shelves in a tiny warehouse. The return counts their deliveries. Needs the rware extra.
defaults:
  - gymnasium
  - _self_

env:
  name: rware
  id: rware:rware-tiny-4ag-v2
  time_limit: auto # the library reports its time limit as a termination
horizon_env_steps: 2_000_000
