seed: 0
run_dir: qmix
resume: null
init_from: null
threads: 1
horizon_env_steps: 1280
max_updates: 7
max_env_steps: 1280
max_minutes: null
side: 0
env:
  kind: uhmap
  name: uhmap_adversial
  backend: native
  num_envs: 1
  max_steps: 40
  step_seconds: 0.5
  level: UhmapLargeScale
  units:
    drone:
      class_name: RLA_UAV_Support
      speed: 900.0
      hp:
      - 40
      - 59
      damage: 10.0
      cooldown: 3.0
      perception_range: 2500.0
      guard_range: 1800.0
      fire_range: 1700.0
      scale: 0.75
      dodge: 0.0
      initial_order: Idle;StaticAlert
      rings: -ring1=2500 -ring2=1800 -ring3=1700
      laser_damage: null
      catch_range: null
      heal_per_tick: null
      carrier: null
      carriers: null
      berths: null
    missile:
      class_name: RLA_CAR
      speed: 600.0
      hp:
      - 90
      - 109
      damage: 45.0
      cooldown: 1.0
      perception_range: 2500.0
      guard_range: 1700.0
      fire_range: 1400.0
      scale: 0.75
      dodge: 0.0
      initial_order: Idle;AsFarAsPossible
      rings: ''
      laser_damage: null
      catch_range: null
      heal_per_tick: null
      carrier: null
      carriers: null
      berths: null
    laser:
      class_name: RLA_CAR_Laser
      speed: 400.0
      hp:
      - 180
      - 219
      damage: 75.0
      cooldown: 1.0
      perception_range: 2000.0
      guard_range: 1400.0
      fire_range: 750.0
      scale: 0.75
      dodge: 0.0
      initial_order: Idle;AsFarAsPossible
      rings: ''
      laser_damage: null
      catch_range: null
      heal_per_tick: null
      carrier: null
      carriers: null
      berths: null
  teams:
  - - drone
    - missile
    - laser
    - missile
    - laser
    - missile
    - laser
    - missile
    - laser
    - drone
  - - drone
    - missile
    - laser
    - missile
    - laser
    - missile
    - laser
    - missile
    - laser
    - drone
  actions:
  - combat
  random_actions:
  - full
  scripts:
  - - lined_attack
    - seq_fire
    - idle
    - march
    - random
  spawn:
    line_size: 10
    rows: 2
    spacing: 400
    row_gap: null
    air_rows: null
    air_height: 1000.0
    max_turn: 360.0
    depth: 2000.0
    places: {}
  observation:
    range: 1500.0
    allies: 5
    enemies: 5
    objects: 1
    shuffle: true
    absolute_ids: false
    length_scale: 1000.0
    speed_scale: 600.0
    health_scale: 100.0
  reward:
    kill: 0.1
    death: -0.05
    win: 1.0
    loss: -1.0
    draw: -1.0
    time_out: 0.0
    flag: 0.0
    object_distance: 0.0
    centre: 0.0
    breakout: null
    clearance: null
    outcome_replaces_step: false
    draw_replaces_step: true
  result:
    winners: {}
    otherwise: survivors
    ties_go_to: null
  curriculum: null
  untrainable: null
  mask_dead_targets: true
  assumptions:
    version: '3.5'
    gravity: 980.0
    acceleration: 2048.0
    ground_friction: 8.0
    air_friction: 0.15
    speed_kept_on_restart: 0.0
    bodies_slide: true
    missile_mass: 10.74266807949073
    missile_mass_exponent: 2.25
    missile_radius: 66.7
    blast_reaches_bodies: true
    beam_hits: 26
    support_helps_itself: false
    marker_is_first_object: true
    unknown_floor: 100.0
    edges_stop_units: true
    ring_thickness: 0.0
    waterdrop_speed: 600.0
    both_ships_sink: true
    turret_reach: 1.1
    flyer_mass: 383.7583665220492
    cube_height: 600.0
    flag_outlives_holder: false
    landmark_height: 300.0
    plane_radius: 100.0
    ball_bounce: 0.3
  unreal:
    executable: null
    address: null
    render: false
    time_dilation: 64.0
    level: UhmapLargeScale
    version: '3.5'
    start_timeout: 150.0
    reply_timeout: 60.0
    max_failures: 3
    restart_after_resets: 2048
    restart_above_mib: 4096
opponent:
  kind: script
  name: standard
algo:
  name: qmix
  kind: q_learning
  hyper_network: false
  sharing: team
  optimizer: muon
  muon_momentum: 0.9
  muon_scale: 0.5
  learning_rate: 0.001
  final_learning_rate_share: 0.1
  max_grad_norm: 10.0
  mixer: qmix
  mixer_width: 16
  hyper_width: 16
  gamma: 0.99
  td_lambda: 0.8
  scale_rewards: true
  epsilon: 1.0
  final_epsilon: 0.05
  epsilon_decay: linear
  epsilon_env_steps: 128
  target_every_steps: 8
  gradient_steps: 8
  batch_sequences: 32
  sequence_steps: 16
  buffer_env_steps: 50000
  start_env_steps: 0
  max_buffer_gib: 1.5
model:
  name: relative
  entity_width: 16
  width: 16
  compiled: true
league:
  capacity: 0
  frontier_types: null
  frontier_prob: 0.5
  newest: 3
  exclude_zero: false
  keep_best: true
rollout:
  name: local
  steps: 16
evaluation:
  every_env_steps: 128
  episodes: 4
  sampled_episodes: 2
checkpoint:
  every_seconds: 20.0
  keep_every_env_steps: 1000000
  best: highest
trainer:
  accelerator: cpu
  devices: 1
  timeout: 1800.0
  progress_bar: false
logger:
  mode: disabled
  project: null
  entity: null
  group: null
  name: null
  replay_every_env_steps: 256
  matrix_episodes: 64
  tags: []
callbacks: {}
