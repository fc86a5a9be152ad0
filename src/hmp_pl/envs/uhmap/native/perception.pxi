# The distance matrix, and what each unit's controller knows of its enemies.

cdef enum:
    TICKS_PER_MATRIX = 6
    TICKS_PER_LOOK = 12


cdef inline void add_neighbour(World* world, int uid, int other) noexcept nogil:
    world.neighbours[uid * world.num_units + world.units[uid].num_neighbours] = other
    world.units[uid].num_neighbours += 1


cdef void measure_distances(World* world) noexcept nogil:
    """Rebuild the matrix, and list for each unit the bodies that it could touch before the next rebuild."""
    cdef int n = world.num_units, uid, other
    cdef float* reach = world.columns + 4 * n
    cdef float span = TICKS_PER_MATRIX * TICK, speed, own_reach
    cdef const float* row
    cdef Unit* unit
    for uid in range(n):
        unit = &world.units[uid]
        world.columns[uid] = unit.position.x
        world.columns[n + uid] = unit.position.y
        world.columns[2 * n + uid] = unit.position.z
        world.columns[3 * n + uid] = unit.alive
        unit.num_neighbours = 0
        speed = world.traits[uid].speed
        if unit.falling:
            speed += world.rules.gravity * span + fabsf(unit.velocity.z)
        reach[uid] = world.traits[uid].radius + world.traits[uid].stem + speed * span + 1 if unit.alive else -INFINITY
    if world.vectorised:
        hmp_distances_vector(world.columns, n, world.distance)
    else:
        hmp_distances_plain(world.columns, n, world.distance)
    for uid in range(n):
        if not world.units[uid].alive:
            continue
        row, own_reach = world.distance + uid * n, reach[uid]
        for other in range(uid):
            if row[other] < own_reach + reach[other]:
                add_neighbour(world, uid, other)
                add_neighbour(world, other, uid)


cdef void assess_threats(World* world, int uid) noexcept nogil:
    """From the live positions of the enemies already seen."""
    cdef Unit* unit = &world.units[uid]
    cdef const int16_t* seen = world.seen + uid * world.num_units
    cdef float guard2 = square(world.traits[uid].guard_range), fire2 = square(world.traits[uid].fire_range)
    cdef const Unit* enemy
    cdef int index, guard_threat = False, fire_threat = False
    for index in range(unit.num_seen):
        enemy = &world.units[seen[index]]
        guard_threat |= enemy.alive & (gap2(&enemy.position, &unit.guard_point) < guard2)
        fire_threat |= enemy.alive & (gap2(&enemy.position, &unit.position) < fire2)
    unit.guard_threat, unit.fire_threat = guard_threat, fire_threat


cdef void look_around(World* world, int uid) noexcept nogil:
    cdef const Traits* traits = &world.traits[uid]
    cdef const float* distance = world.distance + uid * world.num_units
    cdef int16_t* seen = world.seen + uid * world.num_units
    cdef int index, other, count = 0, nearest = NOBODY
    cdef float least = INFINITY
    for index in range(count_enemies(world, traits)):
        other = seen[count] = enemy_uid(traits, index)
        count += world.units[other].alive & (distance[other] <= traits.perception_range)
    if traits.sight_cosine > 0:
        count = keep_those_ahead(world, uid, seen, count)
    for index in range(count):
        nearest = seen[index] if distance[seen[index]] < least else nearest
        least = min(least, distance[seen[index]])
    world.units[uid].num_seen, world.units[uid].nearest = count, nearest
    assess_threats(world, uid)
