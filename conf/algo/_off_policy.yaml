hyper_network: false
sharing: team # who shares an actor: the team, each type, or none
optimizer: adam # or muon, rmsprop
learning_rate: ${oc.select:for_env.off_policy.learning_rate,2.0e-3}
final_learning_rate_share: 0.1
max_grad_norm: 100.0
gamma: ${oc.select:for_env.gamma,0.99}
target_rate: 0.02 # how far the target networks move towards the others at each gradient step
critic_width: 128
gradient_steps: ${oc.select:for_env.off_policy.gradient_steps,128} # in each update
batch_env_steps: 256
buffer_env_steps: 200_000 # in each rank
start_env_steps: 4096 # until then play is random, and nothing is learned
max_buffer_gib: 1.5 # a larger buffer is refused before the run starts
