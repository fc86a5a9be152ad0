# What all UHMAP tasks share. Lengths are in cm and times in seconds.
kind: uhmap
backend: native # or unreal
# Worlds stepped together. On Unreal, one for each address, or else 4, as a server takes about 1 GB.
num_envs: ${worlds:${.backend},${.unreal.address},128,4}
step_seconds: 0.5 # rounded down to whole ticks of 5/128 s
level: UhmapLargeScale
# These three have an entry for each team, or one for all.
actions: [combat] # a table's name, or a list of orders
random_actions: ${.actions} # what the script `random` draws from
scripts: [[random, passive]] # the first is the standard one
neutrals: {} # by unit type: units of no team
obstacles: {} # by name
rules: {} # by name: the settings of those that plugins register
observation:
  range: 15000
  allies: 5 # slots, the observer's own included
  enemies: 5
  objects: 0
  shuffle: true # slots are in random order, as upstream; false puts the nearest first
  absolute_ids: false # true is upstream; false numbers units and teams as if every team were team 0
reward:
  kill: 0.0 # for each death in another team
  death: 0.0
  win: 1.0
  loss: -1.0
  draw: -1.0
curriculum: null # values that training draws for each episode; evaluation plays the task itself
mask_dead_targets: true # attacking a dead enemy is not a legal action
assumptions:
  version: ${..unreal.version} # the native simulator plays by its rules
unreal: # but for the version, read only when backend is unreal
  executable: null # UHMPServer.sh, UHMPServer.exe or hmp-pl-server; one is launched for each world
  address: null # host:port of a running server or editor, or a list with one for each world; nothing is launched
  render: false # the executable is a rendering build, and opens a window
  time_dilation: 64 # the most game seconds in one second of ours
  level: ${..level}
  version: "3.5"
  start_timeout: 150 # for a server to take our connection
  reply_timeout: 60
  max_failures: 3 # a world's server is replaced this many times in a row; one more failure stops the run
  restart_after_resets: 2048 # servers leak, so they are restarted between episodes; null for never
  restart_above_mib: 4096
