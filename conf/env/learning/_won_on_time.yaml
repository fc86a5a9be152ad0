# @package _global_
# The clock and the centre are the game here, so `experiment=champion` leaves both as they are.
for_env:
  champion: {shift: 0, time_out: 0.0}
