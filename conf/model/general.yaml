# For any environment: vectors, entities and grids; plain, pointer and spatial action heads.
name: general
entity_width: ${oc.select:for_env.model.entity_width,32}
width: ${oc.select:for_env.model.width,64}
channels: 16 # of the convolutions over a grid
layer_norm: true # before the ReLU of each hidden layer of that width, whose units would otherwise die
# Each agent learns a bias of its own, so that teammates who see the same can act differently.
identity: ${oc.select:for_env.model.identity,true}
