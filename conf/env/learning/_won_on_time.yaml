# @package _global_
# The centre is the game here, so `experiment=champion` does not move the start.
for_env:
  champion: {shift: 0}
