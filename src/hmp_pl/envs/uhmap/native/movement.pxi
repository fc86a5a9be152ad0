# Bodies: falling, driving, blocking one another, and the kill walls.

cdef float ARRIVAL_DISTANCE = 30
cdef float CONTACT_SLACK = 0.01  # cm of overlap put down to rounding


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
    cdef float rest = GROUND + world.traits[uid].radius
    unit.velocity.z -= world.rules.gravity * TICK
    unit.position.z += unit.velocity.z * TICK
    if unit.position.z <= rest:
        unit.position.z = rest
        unit.velocity.z = 0
        unit.falling = False


cdef inline void accelerate(World* world, int uid) noexcept nogil:
    cdef Unit* unit = &world.units[uid]
    cdef float top = world.traits[uid].speed, budget = world.rules.acceleration * TICK
    cdef float friction = world.rules.air_friction if world.traits[uid].flies else world.rules.ground_friction
    cdef float swing = min(<float>1, friction * TICK)
    cdef float away = sqrtf(ground_gap2(&unit.goal, &unit.position))
    cdef float x = (unit.goal.x - unit.position.x) / away, y = (unit.goal.y - unit.position.y) / away
    cdef float vx = unit.velocity.x, vy = unit.velocity.y
    cdef float speed = sqrtf(vx * vx + vy * vy), shortfall, share
    vx += swing * (speed * x - vx)
    vy += swing * (speed * y - vy)
    shortfall = sqrtf(square(top * x - vx) + square(top * y - vy))
    share = budget / shortfall if shortfall > budget else 1
    vx += share * (top * x - vx)
    vy += share * (top * y - vy)
    # The second bound keeps a very fast unit from jumping over its goal.
    top = min(top, away / TICK)
    if vx * vx + vy * vy > top * top:
        share = top / sqrtf(vx * vx + vy * vy)
        vx *= share
        vy *= share
    unit.velocity.x = vx
    unit.velocity.y = vy


cdef inline bint slide_off_bodies(World* world, int uid, Vector* place) noexcept nogil:
    """Move `place` out of each body that the unit would press into; true if there was one."""
    cdef Unit* unit = &world.units[uid]
    cdef const int16_t* neighbours = world.neighbours + uid * world.num_units
    cdef const Vector* centre
    cdef float contact, wanted2, allowed2, stretch
    cdef bint blocked = False
    cdef int index, other
    for index in range(unit.num_neighbours):
        other = neighbours[index]
        centre = &world.units[other].position
        contact = world.traits[uid].radius + world.traits[other].radius
        if gap2(place, centre) >= square(contact - CONTACT_SLACK) or not world.units[other].alive:
            continue
        # Bodies that overlap already, as after one fell on the other, may part but not close in.
        wanted2 = ground_gap2(place, centre)
        allowed2 = min(square(contact) - square(place.z - centre.z), ground_gap2(&unit.position, centre))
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


cdef inline void move(World* world, int uid) noexcept nogil:
    cdef Unit* unit = &world.units[uid]
    cdef Vector place = unit.position
    if unit.falling:
        fall(world, uid)
    elif unit.driving:
        accelerate(world, uid)
        place.x += unit.velocity.x * TICK
        place.y += unit.velocity.y * TICK
        if slide_off_bodies(world, uid, &place):
            # Still blocked after one slide means wedged between two bodies.
            if not world.rules.bodies_slide or slide_off_bodies(world, uid, &place):
                place = unit.position
            unit.velocity.x = (place.x - unit.position.x) / TICK
            unit.velocity.y = (place.y - unit.position.y) / TICK
        unit.position = place
    else:
        unit.velocity.x = unit.velocity.y = 0
    if max(fabsf(place.x), fabsf(place.y)) + world.traits[uid].radius >= world.rules.wall_distance:
        announce(world, HIT_WALL, uid)
        destroy(world, uid)
