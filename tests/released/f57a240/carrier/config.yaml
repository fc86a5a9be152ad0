seed: 0
run_dir: carrier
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
  name: uhmap_carrier
  backend: native
  num_envs: 4
  max_steps: 40
  step_seconds: 0.5
  level: UhmapCarrier
  units:
    carrier:
      class_name: Carrier
      speed: 900.0
      hp:
      - 500
      - 500
      damage: 100.0
      cooldown: 3.0
      perception_range: 5000.0
      guard_range: 4800.0
      fire_range: 4800.0
      scale: 1.0
      dodge: 0.0
      initial_order: Idle;StaticAlert
      rings: ''
      laser_damage: null
      catch_range: null
      heal_per_tick: null
      carrier: null
      carriers: null
      berths: null
    drone:
      class_name: SmallDrone
      speed: 400.0
      hp:
      - 110
      - 110
      damage: 75.0
      cooldown: 1.0
      perception_range: 2000.0
      guard_range: 1400.0
      fire_range: 1300.0
      scale: 0.7
      dodge: 0.0
      initial_order: Idle;StaticAlert
      rings: ''
      laser_damage: null
      catch_range: null
      heal_per_tick: null
      carrier: 0
      carriers: null
      berths: null
  teams:
  - - carrier
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
  - - carrier
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
    - drone
  actions:
  - carrier
  random_actions:
  - carrier
  scripts:
  - - carrier_assault
    - random
    - passive
  spawn:
    line_size: 10
    rows: 2
    spacing: 400
    row_gap: null
    air_rows: null
    air_height: 1000.0
    max_turn: 360.0
    depth: 2000.0
    places:
      carrier:
        kind: line
        air: true
        stride: 1
  observation:
    range: 1500.0
    allies: 5
    enemies: 5
    objects: 1
    shuffle: true
    absolute_ids: false
    length_scale: 1000.0
    speed_scale: 600.0
    health_scale: 200.0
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
    version: '3.8'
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
    level: UhmapCarrier
    version: '3.8'
    start_timeout: 150.0
    reply_timeout: 60.0
    max_failures: 3
    restart_after_resets: 2048
    restart_above_mib: 4096
opponent:
  kind: script
  name: standard
algo:
  name: hete_league
  kind: ppo
  hyper_network: true
  sharing: team
  optimizer: muon
  muon_momentum: 0.95
  muon_scale: 0.25
  learning_rate: 0.004
  final_learning_rate_share: 0.03
  max_grad_norm: 0.5
  critic: central
  entropy: 0.01
  final_entropy_share: 0.3
  step_cost: 0.0
  gamma: 1.0
  forward_gamma: null
  gae_lambda: 0.9
  clip: 0.2
  dual_clip: 5.0
  value_weight: 1.0
  value_clip: null
  huber_delta: null
  passes: 1
  minibatches: 2
  min_valid_fraction: 0.7
  type_priority: 0.0
  chunk_agent_steps: 5120
  resonance:
    enabled: true
    schedule: ramp
    max_eta: 0.5
    min_prob: 0.05
    start_env_steps: 384
    cycle_env_steps: 896
model:
  name: relative
  entity_width: 16
  width: 16
  compiled: true
league:
  capacity: 4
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
