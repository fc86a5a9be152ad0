# @package _global_
# For ippo and iql. An agent that judges by its own view takes its death for the cause of the team's defeat, and flees.
# So its return ends with it. The gains let a network that is built as an actor keep up with the team's return.
for_env:
  independent: {forward_gamma: 0.0, local_critic_gain: 4.0, mean_gain: 10.0}
