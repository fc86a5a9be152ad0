# Collect in Ray actors, which share the env.num_envs worlds out among them. Needs the ray extra.
defaults:
  - local
  - _self_

name: ray
mode: worker # each actor plays with a copy of the policies; in `central` the actors only step and the learner acts
workers: 2
threads: 1 # of each worker, and the CPUs that it asks Ray for
address: null # host:port of a cluster's head; null starts a private cluster on this machine
start_timeout: 300 # seconds for the cluster to find a place for a worker
reply_timeout: 1800 # a worker that is silent for longer counts as lost
max_failures: 3 # a worker is replaced this many times in a row; one more loss stops the run
