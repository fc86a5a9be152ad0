# Weights & Biases.
mode: auto # online if a key is configured, else offline
project: hmp_pl
entity: null
group: null
name: null # by default task, algorithm and seed
tags: []
