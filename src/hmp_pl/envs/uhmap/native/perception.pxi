# The distance matrix, and what each unit's controller knows of its enemies.

cdef extern from "distances.h" nogil:
    int hmp_has_vector_unit()
    void hmp_distances_plain(const float* columns, int n, float* out)
    void hmp_distances_vector(const float* columns, int n, float* out)

cdef enum:
    TICKS_PER_MATRIX = 6
    TICKS_PER_LOOK = 12


cdef void measure_distances(World* world) noexcept nogil:
    """Rebuild the matrix, and list for each unit the bodies that it could touch before the next rebuild."""
    cdef int n = world.num_units, uid, other, count
    cdef float* reach = world.columns + 4 * n
    cdef float span = TICKS_PER_MATRIX * TICK, speed
    cdef Unit* unit
    for uid in range(n):
        unit = &world.units[uid]
        world.columns[uid] = unit.position.x
        world.columns[n + uid] = unit.position.y
        world.columns[2 * n + uid] = unit.position.z
        world.columns[3 * n + uid] = unit.alive
        speed = world.traits[uid].speed
        if unit.falling:
            speed += world.rules.gravity * span - unit.velocity.z
        reach[uid] = world.traits[uid].radius + speed * span + 1 if unit.alive else -INFINITY
    if world.vectorised:
        hmp_distances_vector(world.columns, n, world.distance)
    else:
        hmp_distances_plain(world.columns, n, world.distance)
    for uid in range(n):
        count = 0
        if world.units[uid].alive:
            for other in range(n):
                # Written always and counted only if close, which spares a branch that cannot be predicted.
                world.neighbours[uid * n + count] = other
                count += (world.distance[uid * n + other] < reach[uid] + reach[other]) & (other != uid)
        world.units[uid].num_neighbours = count


cdef void assess_threats(World* world, int uid) noexcept nogil:
    """From the live positions of the enemies already seen."""
    cdef Unit* unit = &world.units[uid]
    cdef const uint8_t* seen = world.seen + uid * world.num_units
    cdef float guard2 = square(world.traits[uid].guard_range), fire2 = square(world.traits[uid].fire_range)
    cdef int enemy
    unit.guard_threat = unit.fire_threat = False
    if unit.nearest == NOBODY:
        return
    for enemy in range(world.num_units):
        if seen[enemy] and world.units[enemy].alive:
            unit.guard_threat |= gap2(&world.units[enemy].position, &unit.guard_point) < guard2
            unit.fire_threat |= gap2(&world.units[enemy].position, &unit.position) < fire2
            if unit.guard_threat and unit.fire_threat:
                return


cdef void look_around(World* world, int uid) noexcept nogil:
    cdef const Traits* traits = &world.traits[uid]
    cdef const float* distance = world.distance + uid * world.num_units
    cdef uint8_t* seen = world.seen + uid * world.num_units
    cdef int other, nearest = NOBODY
    cdef float least = INFINITY
    for other in range(world.num_units):
        if traits.team_start <= other < traits.team_end:
            continue
        seen[other] = world.units[other].alive & (distance[other] <= traits.perception_range)
        if seen[other] and distance[other] < least:
            nearest, least = other, distance[other]
    world.units[uid].nearest = nearest
    assess_threats(world, uid)
