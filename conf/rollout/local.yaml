# Collect in the training process.
name: local
steps: ${per_world:4096,${env.num_envs}} # of each world; by default enough for 4,096 env steps an update
