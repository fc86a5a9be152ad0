# The simulator's records, and what every unit family shares: events, damage and death.
# Numpy arrays hold the records, so each field is saved under its name here.

cdef extern from "vector.h" nogil:
    enum: LANES "HMP_LANES"
    ctypedef struct Drivers:
        float[LANES] goal_x, goal_y, vx, vy, top, swing
    int hmp_has_vector_unit()
    void hmp_distances_plain(const float* columns, int n, float* out)
    void hmp_distances_vector(const float* columns, int n, float* out)
    void hmp_accelerate_plain(Drivers* blocks, int num_blocks, float budget, float tick)
    void hmp_accelerate_vector(Drivers* blocks, int num_blocks, float budget, float tick)

cdef const float TICK = 0.0390625  # TICK_SECONDS, as a constant for the compiler
cdef const float GROUND = 100

cdef enum:
    NOBODY = -1
    UNSET = -1

cdef int DESTROYED = Event.DESTROYED, HIT_WALL = Event.HIT_WALL, END_EPISODE = Event.END_EPISODE
cdef int RUNNING = EndReason.RUNNING, TIME_UP = EndReason.TIME_UP, TEAM_DEAD = EndReason.TEAM_DEAD
cdef int MISSILE = Weapon.MISSILE, LASER = Weapon.LASER

cdef struct Vector:
    float x
    float y
    float z

cdef struct Rules:
    float gravity
    float acceleration
    float speed_kept_on_restart
    float wall_distance
    float top_unit_speed
    int32_t bodies_slide
    int32_t blast_reaches_bodies
    int32_t beam_hits
    int32_t support_helps_itself
    int32_t max_steps
    int32_t step_ticks

cdef struct Traits:  # fixed by the roster, the same in every world
    int32_t team
    int32_t team_start  # the team's UIDs are team_start to team_end - 1
    int32_t team_end
    int32_t class_id
    int32_t flies
    int32_t weapon
    int32_t cooldown_ticks
    int32_t missile_ticks
    int32_t heals_own_class
    int32_t initial_verb
    int32_t initial_argument
    Vector initial_point
    float speed
    float swing  # the share of the velocity that friction turns towards the goal in a tick
    float damage
    float perception_range
    float guard_range
    float fire_range
    float scale
    float radius
    float dodge
    float dodge_bonus
    float heal_per_tick
    float missile_mass
    float missile_radius

cdef struct Unit:
    Vector position
    Vector velocity
    int32_t alive
    int32_t falling
    float facing_x
    float facing_y
    float hp
    float max_hp
    float inherited_dodge  # left by support drones that died in range
    int32_t state
    int32_t stance
    int32_t spacing
    Vector guard_point
    Vector destination
    int32_t target
    int32_t stalled  # ordered to move to a point that was already close
    int32_t num_seen
    int32_t nearest
    int32_t guard_threat
    int32_t fire_threat
    int32_t behaviour
    int32_t fight_stance  # the stance that the present Idle fight began with
    int32_t fight_target
    int32_t[5] kept_spacing  # for each engaging behaviour, the spacing at its first use
    int32_t adjusting
    int32_t ticks_in_band
    int32_t guard_timer
    int32_t lock
    int32_t cooldown
    int32_t driving  # towards `goal`, on this tick
    Vector goal
    int32_t num_neighbours

cdef struct Shot:  # a missile in flight, or a laser beam
    int32_t shooter
    int32_t target
    int32_t age
    int32_t clear_ticks  # before a missile could touch anyone
    Vector position
    Vector velocity

cdef struct Clock:
    uint64_t dice
    int32_t tick
    int32_t steps
    int32_t num_shots
    int32_t num_events
    int32_t end_reason
    int32_t total_steps  # since power-on

cdef struct World:  # pointers into the arrays, for one world
    const Rules* rules
    const Traits* traits
    const int32_t* supporters
    int num_supporters
    int num_units
    int max_shots
    bint vectorised
    Clock* clock
    Unit* units
    Shot* shots
    float* distance
    float* columns  # scratch for the vector loops
    int32_t* drivers  # scratch: the UID in each lane
    int16_t* seen  # for each unit, a list of `num_seen` enemies
    int16_t* neighbours
    int32_t* events


cdef inline float square(float value) noexcept nogil:
    return value * value


cdef inline float ground_gap2(const Vector* a, const Vector* b) noexcept nogil:
    return square(a.x - b.x) + square(a.y - b.y)


cdef inline float gap2(const Vector* a, const Vector* b) noexcept nogil:
    return ground_gap2(a, b) + square(a.z - b.z)


cdef inline float length(const Vector* a) noexcept nogil:
    return sqrtf(square(a.x) + square(a.y) + square(a.z))


cdef inline bint is_alive(World* world, int uid) noexcept nogil:
    return uid != NOBODY and world.units[uid].alive


cdef inline int count_enemies(World* world, const Traits* traits) noexcept nogil:
    return world.num_units - (traits.team_end - traits.team_start)


cdef inline int enemy_uid(const Traits* traits, int index) noexcept nogil:
    return index if index < traits.team_start else index + traits.team_end - traits.team_start


cdef inline void announce(World* world, int kind, int subject) noexcept nogil:
    """Record an event. Those that follow the end of the episode are dropped."""
    if world.clock.end_reason == RUNNING:
        world.events[2 * world.clock.num_events] = kind
        world.events[2 * world.clock.num_events + 1] = subject
        world.clock.num_events += 1


cdef inline void end_episode(World* world, int reason, int team) noexcept nogil:
    if world.clock.end_reason == RUNNING:
        announce(world, END_EPISODE, team)
        world.clock.end_reason = reason


cdef void destroy(World* world, int uid) noexcept nogil:
    cdef const Traits* traits = &world.traits[uid]
    cdef int ally
    bequeath_dodge(world, uid)
    world.units[uid].alive = False
    world.units[uid].hp = 0
    world.units[uid].velocity = Vector(0, 0, 0)
    announce(world, DESTROYED, uid)
    for ally in range(traits.team_start, traits.team_end):
        if world.units[ally].alive:
            return
    end_episode(world, TEAM_DEAD, traits.team)


cdef inline void hit(World* world, int uid, float damage) noexcept nogil:
    cdef float dodge = dodge_chance(world, uid)
    if dodge > 0 and next_uniform(&world.clock.dice) < dodge:
        return
    world.units[uid].hp -= damage
    if world.units[uid].hp <= 0:
        destroy(world, uid)
