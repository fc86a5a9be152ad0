# @package _global_
# A script that always attacks teaches a team to wait for it at the centre, and that team loses to one that stands still.
# So training moves some starts, and holds the script back in some episodes, at times to their end.
for_env:
  against_script: {shift: 3000, shift_prob: 0.5, delay: 200, delay_prob: 0.3}
