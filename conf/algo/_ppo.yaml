# ${oc.select:for_env.KEY,VALUE} is VALUE, unless the environment's preset has one of its own.
kind: ppo
sharing: team # who shares an actor: the team, each type, or none
critic: central # or local: it reads only what its agent sees
local_critic_gain: 1.0 # a local critic's value starts as this times the mean of its outputs
optimizer: ${oc.select:for_env.ppo.optimizer,muon} # which leaves biases and thin matrices to adam; or adam, rmsprop
muon_momentum: 0.95
muon_scale: 0.25 # the root mean square of its step, as a share of the rate
learning_rate: ${oc.select:for_env.ppo.learning_rate,4.0e-3}
final_learning_rate_share: ${oc.select:for_env.ppo.final_learning_rate_share,0.03} # from the horizon on
entropy: ${oc.select:for_env.ppo.entropy,0.01}
final_entropy_share: ${oc.select:for_env.ppo.final_entropy_share,0.3}
step_cost: ${oc.select:for_env.ppo.step_cost,0.0} # taken off each reward that it learns from; scores keep the task's own
# Battles end in time anyway. A discount rewards putting off a defeat, and the team learns to flee.
gamma: ${oc.select:for_env.gamma,1.0}
forward_gamma: null # the discount while an agent is dead; null is gamma
gae_lambda: ${oc.select:for_env.ppo.gae_lambda,0.9}
clip: 0.2
dual_clip: 5.0 # the largest ratio that counts when the advantage is negative; null is plain PPO
value_weight: 1.0
value_clip: null # how far a value may move in an update, in units of the returns' spread
huber_delta: null # larger errors of the critic count linearly
max_grad_norm: 0.5
passes: ${oc.select:for_env.ppo.passes,1}
minibatches: ${oc.select:for_env.ppo.minibatches,8}
min_valid_fraction: 0.7 # the remaining passes are skipped when fewer samples than this escape clipping
type_priority: 0.0 # a type's advantages are weighted by its number of samples to the power of minus this
chunk_agent_steps: ${oc.select:for_env.ppo.chunk_agent_steps,8192} # per forward pass; bounds memory and leaves the gradient as it is
average_share: 0.0 # above 0, what is scored and saved is a running average of the actor over about this share of its updates
resonance:
  enabled: false
  schedule: ramp # ramp rises over one cycle; cos and sin are the positive halves of -cos and -sin
  max_eta: ${oc.select:for_env.ppo.max_eta,0.5}
  min_prob: 0.05
  start_env_steps: ${share_of:${horizon_env_steps},${oc.select:for_env.ppo.start_share,0.3}}
  cycle_env_steps: ${share_of:${horizon_env_steps},${oc.select:for_env.ppo.cycle_share,0.7}}
