# Bodies: falling, driving and blocking one another.

cdef const float ARRIVAL_DISTANCE = 30
cdef const float CONTACT_SLACK = 0.01  # cm of overlap put down to rounding


cdef inline void face(Unit* unit, const Vector* point) noexcept nogil:
    cdef float away = sqrtf(ground_gap2(point, &unit.position))
    if away > 0:
        unit.facing_x = (point.x - unit.position.x) / away
        unit.facing_y = (point.y - unit.position.y) / away


cdef inline bint drive_to(Unit* unit, const Vector* point) noexcept nogil:
    """Head for a point on this tick; false once the unit is there."""
    unit.goal = point[0]
    unit.driving = ground_gap2(point, &unit.position) > square(ARRIVAL_DISTANCE)
    return unit.driving


cdef inline void fall(World* world, int uid) noexcept nogil:
    cdef Unit* unit = &world.units[uid]
    cdef float rest = world.rules.ground + world.traits[uid].radius + world.traits[uid].stem
    unit.velocity.z -= world.rules.gravity * TICK
    unit.position.z += unit.velocity.z * TICK
    if unit.position.z <= rest:
        unit.position.z = rest
        unit.velocity.z = 0
        unit.falling = False


cdef inline bint slide_off_bodies(World* world, int uid, Vector* place) noexcept nogil:
    """Move `place` out of each body that the unit would press into; true if there was one."""
    cdef Unit* unit = &world.units[uid]
    cdef const int16_t* neighbours = world.neighbours + uid * world.num_units
    cdef const Vector* centre
    cdef float contact, rise, wanted2, allowed2, stretch
    cdef bint blocked = False
    cdef int index, other
    for index in range(unit.num_neighbours):
        other = neighbours[index]
        centre = &world.units[other].position
        contact = world.traits[uid].radius + world.traits[other].radius
        wanted2 = ground_gap2(place, centre)
        if wanted2 >= square(contact - CONTACT_SLACK):
            continue
        rise = gap_beyond(place.z, centre.z, world.traits[uid].stem + world.traits[other].stem)
        if wanted2 + square(rise) >= square(contact - CONTACT_SLACK) or not world.units[other].alive:
            continue
        if not world.traits[other].solid or is_docked(world, other):
            continue
        # Bodies that overlap already, as after one fell on the other, may part but not close in.
        allowed2 = min(square(contact) - square(rise), ground_gap2(&unit.position, centre))
        if wanted2 >= allowed2:
            continue
        blocked = True
        if wanted2 == 0:
            place[0] = unit.position
            continue
        stretch = sqrtf(allowed2 / wanted2)
        place.x = centre.x + (place.x - centre.x) * stretch
        place.y = centre.y + (place.y - centre.y) * stretch
    return blocked


cdef inline void roll(World* world, int uid, float vx, float vy) noexcept nogil:
    cdef Unit* unit = &world.units[uid]
    cdef Vector place = Vector(unit.position.x + vx * TICK, unit.position.y + vy * TICK, unit.position.z)
    if slide_off_bodies(world, uid, &place):
        # Still blocked after one slide means wedged between two bodies.
        if not world.rules.bodies_slide or slide_off_bodies(world, uid, &place):
            place = unit.position
        vx, vy = (place.x - unit.position.x) / TICK, (place.y - unit.position.y) / TICK
    unit.position.x, unit.position.y, unit.velocity.x, unit.velocity.y = place.x, place.y, vx, vy
    check_walls(world, uid)


cdef inline bint is_driven(World* world, int uid) noexcept nogil:
    """Otherwise its own family moves it."""
    return has_controller(world, uid) or (world.traits[uid].family == MOVER and not world.traits[uid].flies)


cdef void move_all(World* world) noexcept nogil:
    cdef Drivers* blocks = <Drivers*>world.columns
    cdef Drivers* block
    cdef Unit* unit
    cdef unsigned int uid, turn, lane, count = 0
    cdef bint mixed = world.specials != NULL
    for uid in range(<unsigned int>world.num_units):
        unit = &world.units[uid]
        if not unit.alive or (mixed and not is_driven(world, uid)):
            continue
        if unit.falling:
            fall(world, uid)
        elif unit.driving:
            block, lane = &blocks[count // LANES], count % LANES
            block.goal_x[lane], block.goal_y[lane] = unit.goal.x - unit.position.x, unit.goal.y - unit.position.y
            block.vx[lane], block.vy[lane] = unit.velocity.x, unit.velocity.y
            block.top[lane], block.swing[lane] = world.traits[uid].speed, world.traits[uid].swing
            block.budget[lane] = world.traits[uid].acceleration * TICK
            world.drivers[count] = uid
            count += 1
            continue
        else:
            unit.velocity.x = unit.velocity.y = 0
        check_walls(world, uid)
    if world.vectorised:
        hmp_accelerate_vector(blocks, (count + LANES - 1) // LANES, TICK)
    else:
        hmp_accelerate_plain(blocks, (count + LANES - 1) // LANES, TICK)
    for turn in range(count):
        # Whoever moves first has the right of way, so the order is reversed on every other tick.
        lane = turn if world.clock.tick % 2 else count - 1 - turn
        block = &blocks[lane // LANES]
        roll(world, world.drivers[lane], block.vx[lane % LANES], block.vy[lane % LANES])
