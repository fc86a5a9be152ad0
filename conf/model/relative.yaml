# Small and fast; sees the field relative to each agent.
name: relative
entity_width: 32
width: 64
# An agent also reads how many steps it has taken, and how many enemies of each type it may attack.
clock: ${oc.select:for_env.champion.clock,false}
compiled: true # fused kernels on the CPU, for widths that are multiples of 16; false is plain PyTorch
