# Collect in the training process.
name: local
steps: 32 # of each world, per update
