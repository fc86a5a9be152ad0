# What all pools of opponents share.
kind: pool
players: [] # scripts and runs that stay in the pool
capacity: 16 # past selves
snapshot_every_env_steps: ${share_of:${horizon_env_steps},0.02}
matchmaking: prioritised # or latest, uniform, even, nash, or a plugin's
priority_power: 2 # prioritised weighs an entry by (1 - the learner's win rate against it) to this power
self_prob: 0.0 # the share of its worlds in which the learner plays itself, and learns from both sides
latest_opponent_prob: 0.25 # the share of draws that go to its newest snapshot; the others follow the matchmaking, which resists forgetting
at_once: 4 # draws that share the worlds; each distinct network costs one call a step
redraw_every_updates: 8
greedy: false
greedy_prob: 0.0 # the share of training episodes in which a network that samples plays greedily instead
epsilon: 0.0 # the chance of a random action
adapt_rate: 0.0 # above 0, each entry's epsilon moves by half of this after a game, towards an even score
swap_sides: true # draw the learner's side for each episode, where the teams are alike
yardstick: standard # the script that evaluation plays; null is the players
learners: {} # further ones, as in league.yaml
