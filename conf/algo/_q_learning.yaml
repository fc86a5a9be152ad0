kind: q_learning
mixer: null # or vdn, qmix, qplex
mixer_width: 32
hyper_width: 64 # of the networks that read the state for a mixer
hyper_network: false
sharing: team # who shares a network: the team, each type, or none
optimizer: ${oc.select:for_env.q_learning.optimizer,muon} # which leaves biases and thin matrices to adam; or adam, rmsprop
muon_momentum: 0.9
muon_scale: 0.5 # the root mean square of its step, as a share of the rate
learning_rate: ${oc.select:for_env.q_learning.learning_rate,1.0e-3}
final_learning_rate_share: 0.1
max_grad_norm: 10.0
gamma: ${oc.select:for_env.q_learning.gamma,${oc.select:for_env.gamma,0.99}}
forward_gamma: null # without a mixer, the discount while an agent is dead; null is gamma
mean_gain: 1.0 # how many times the mean of an agent's outputs counts in each of its action values
td_lambda: ${oc.select:for_env.q_learning.td_lambda,0.8}
scale_rewards: ${oc.select:for_env.q_learning.scale_rewards,true} # divides them by their root mean square so far
epsilon: 1.0 # the chance of a random action at the start
final_epsilon: ${oc.select:for_env.q_learning.final_epsilon,0.05} # also whenever the policy is asked to sample
epsilon_decay: ${oc.select:for_env.q_learning.epsilon_decay,linear} # or exponential
epsilon_env_steps: ${share_of:${horizon_env_steps},${oc.select:for_env.q_learning.epsilon_share,0.1}}
target_every_steps: ${oc.select:for_env.q_learning.target_every_steps,8} # gradient steps between copies to the target network
gradient_steps: ${oc.select:for_env.q_learning.gradient_steps,8} # in each update
batch_sequences: ${oc.select:for_env.q_learning.batch_sequences,32}
sequence_steps: ${oc.select:for_env.q_learning.sequence_steps,16} # how far a lambda-return reaches, and a recurrent network's gradient
buffer_env_steps: ${oc.select:for_env.q_learning.buffer_env_steps,50000} # in each rank
start_env_steps: 0 # nothing is learned before this many have been collected
max_buffer_gib: ${oc.select:for_env.q_learning.max_buffer_gib,1.5} # a larger buffer is refused before the run starts
