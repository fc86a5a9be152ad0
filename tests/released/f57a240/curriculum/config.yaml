seed: 0
run_dir: curriculum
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
  name: uhmap_attack_post
  backend: native
  num_envs: 4
  max_steps: 40
  step_seconds: 0.5
  level: UhmapAttackPost
  units:
    attacker:
      class_name: PosAttacker
      speed: 1000.0
      hp:
      - 100
      - 100
      damage: 25.0
      cooldown: 1.0
      perception_range: 1500.0
      guard_range: 1400.0
      fire_range: 1000.0
      scale: 1.0
      dodge: 0.0
      initial_order: N/A;N/A
      rings: ''
      laser_damage: null
      catch_range: null
      heal_per_tick: null
      carrier: null
      carriers: null
      berths: null
    tower:
      class_name: Lv3_DefenceTower
      speed: 0.0
      hp:
      - 100
      - 100
      damage: 25.0
      cooldown: 1.0
      perception_range: 1500.0
      guard_range: 1400.0
      fire_range: 1000.0
      scale: 1.0
      dodge: 0.0
      initial_order: N/A;N/A
      rings: ''
      laser_damage: 70.0
      catch_range: null
      heal_per_tick: null
      carrier: null
      carriers: null
      berths: null
  teams:
  - - attacker
    - attacker
    - attacker
    - attacker
    - attacker
    - attacker
    - attacker
    - attacker
  - - tower
  actions:
  - patrol
  - move
  random_actions:
  - patrol
  - move
  scripts:
  - - attack_post
    - escape_green
    - random
    - passive
  - - random
    - passive
  spawn:
    line_size: null
    rows: 2
    spacing: 400
    row_gap: null
    air_rows: null
    air_height: 1000.0
    max_turn: 360.0
    depth: 2000.0
    places:
      attacker:
        yaw: 0.0
        spread:
        - 0.0
        - 0.0
        - 0.0
        kind: grid
        start:
        - 10000.0
        - 4470.0
        - 500.0
        end:
        - 3500.0
        - -4470.0
        - 500.0
      tower:
        yaw: 0.0
        spread:
        - 0.0
        - 0.0
        - 0.0
        kind: rows
        start:
        - 0.0
        - 0.0
        - 0.0
        step:
        - 0.0
        - 1000.0
        - 0.0
        columns: null
        row_step:
        - 0.0
        - 0.0
        - 0.0
  observation:
    range: 15000.0
    allies: 5
    enemies: 5
    objects: 0
    shuffle: true
    absolute_ids: false
    length_scale: 3000.0
    speed_scale: 1000.0
    health_scale: 100.0
  reward:
    kill: 0.0
    death: 0.0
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
    winners:
      Team_1_AllDead: 0
      Team_0_AllDead: 1
      TimeMaxCntReached: 1
    otherwise: survivors
    ties_go_to: null
  curriculum:
    units:
      tower:
        hp:
          start:
          - 1.0
          - 100.0
          end: null
        laser_damage:
          start:
          - 1.0
          - 8.0
          end: null
    team_size: null
    shift: 0.0
    shift_prob: 1.0
    reward: {}
    side: null
    horizon_share: 0.4
    min_win_rate: 0.6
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
    level: UhmapAttackPost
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
