# @package _global_
# PQN with VDN: Q-learning from many worlds at once, with no replay buffer and no target network.
defaults:
  - _self_
  - override /league: none

algo:
  name: pqn
  kind: pqn
  mixer: vdn # or null, for independent learners
  hyper_network: false
  sharing: team # who shares a network: the team, each type, or none
  optimizer: ${oc.select:for_env.pqn.optimizer,muon} # which leaves biases and thin matrices to adam; or adam, rmsprop
  muon_momentum: 0.9
  muon_scale: 0.5 # the root mean square of its step, as a share of the rate
  learning_rate: ${oc.select:for_env.pqn.learning_rate,1.0e-3}
  final_learning_rate_share: 0.03
  max_grad_norm: 1.0
  gamma: ${oc.select:for_env.gamma,0.99}
  td_lambda: 0.85
  scale_rewards: true # divides them by their root mean square so far
  epsilon: 1.0 # the chance of a random action at the start
  final_epsilon: 0.01 # also whenever the policy is asked to sample
  epsilon_decay: linear # or exponential
  epsilon_env_steps: ${share_of:${horizon_env_steps},${oc.select:for_env.pqn.epsilon_share,0.4}} # with less, a team may settle on fleeing
  passes: ${oc.select:for_env.pqn.passes,2}
  minibatches: 8
