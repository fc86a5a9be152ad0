# The gun, missiles and laser beams.

cdef const float LAUNCH_AHEAD = 133.3, LAUNCH_ABOVE = 200  # times the shooter's scale
cdef const float LAUNCH_SPEED = 600, LAUNCH_CLIMB = 0.1
cdef const float MISSILE_SPEED = 1800, THRUST = 14000, THRUST_FADE = 450
cdef const float STEERING = 70000, FULL_STEERING_ANGLE = 0.17453293  # 10 degrees
cdef const float HOMING_DELAY = 0.1


cdef inline bint within_reach(World* world, int shooter, int target) noexcept nogil:
    cdef float reach = world.traits[shooter].reach
    return gap2(&world.units[shooter].position, &world.units[target].position) < square(reach)


cdef inline void aim_gun(World* world, int uid, int candidate) noexcept nogil:
    """Keep the lock while it is good, else take the candidate. With no fire threat there is no lock."""
    cdef Unit* unit = &world.units[uid]
    if not unit.fire_threat:
        unit.lock = NOBODY
    elif not (is_alive(world, unit.lock) and within_reach(world, uid, unit.lock)):
        unit.lock = candidate if is_alive(world, candidate) and within_reach(world, uid, candidate) else NOBODY


cdef inline void fire_if_ready(World* world, int uid) noexcept nogil:
    cdef Unit* unit = &world.units[uid]
    cdef const Traits* traits = &world.traits[uid]
    cdef Shot* shot
    if unit.cooldown > 0:
        unit.cooldown -= 1
    if unit.lock == NOBODY or unit.cooldown > 0 or not (traits.weapon == MISSILE or traits.weapon == LASER):
        return
    if world.clock.num_shots == world.max_shots:  # only with timers from a damaged file
        return
    unit.cooldown = traits.cooldown_ticks
    shot = &world.shots[world.clock.num_shots]
    world.clock.num_shots += 1
    shot.shooter, shot.target, shot.age, shot.clear_ticks = uid, unit.lock, 0, 0
    shot.position.x = unit.position.x + LAUNCH_AHEAD * traits.scale * unit.facing_x
    shot.position.y = unit.position.y + LAUNCH_AHEAD * traits.scale * unit.facing_y
    shot.position.z = unit.position.z + LAUNCH_ABOVE * traits.scale
    shot.velocity = Vector(LAUNCH_SPEED * unit.facing_x, LAUNCH_SPEED * unit.facing_y, LAUNCH_SPEED * LAUNCH_CLIMB)


cdef void run_turret(World* world, int uid) noexcept nogil:
    """Towers, tanks and armed flyers need no order: they fire at the nearest enemy that they have seen."""
    cdef Unit* unit = &world.units[uid]
    cdef const int16_t* seen = world.seen + uid * world.num_units
    cdef float away2, least = square(world.traits[uid].reach)
    cdef int index
    unit.lock = NOBODY
    for index in range(unit.num_seen if unit.cooldown <= 1 else 0):
        away2 = gap2(&unit.position, &world.units[seen[index]].position)
        if world.units[seen[index]].alive and away2 < least:
            unit.lock, least = seen[index], away2
    fire_if_ready(world, uid)


cdef inline bint burn(World* world, Shot* beam) noexcept nogil:
    """One tick of a beam; false when it is over."""
    if not (world.units[beam.shooter].alive and world.units[beam.target].alive):
        return False
    if beam.age % 2 == 0 and not within_reach(world, beam.shooter, beam.target):
        return False
    hit(world, beam.target, world.traits[beam.shooter].damage * TICK)
    beam.age += 1
    return beam.age < world.rules.beam_hits


cdef inline Vector steering_force(const Shot* missile, const Vector* target, float speed) noexcept nogil:
    cdef const Vector* v = &missile.velocity
    cdef Vector to = Vector(target.x - missile.position.x, target.y - missile.position.y, target.z - missile.position.z)
    cdef float away = length(&to)
    cdef float time_along = (to.x * v.x + to.y * v.y + to.z * v.z) / square(speed)
    cdef Vector across = Vector(to.x - time_along * v.x, to.y - time_along * v.y, to.z - time_along * v.z)
    cdef float aside = length(&across), ahead, tangent, force = STEERING
    if aside < 1e-3:
        return Vector(0, 0, 0)
    # The wanted velocity is v + top speed x unit(to target); these are its parts, times away / top speed.
    ahead = speed * (away / MISSILE_SPEED + time_along)
    if aside < 0.2 * ahead:
        # The series for atan is good to 0.001 degrees here, and the same on every platform.
        tangent = aside / ahead
        force *= min(<float>1, tangent * (1 - square(tangent) / 3 + square(square(tangent)) / 5) / FULL_STEERING_ANGLE)
    force /= aside
    return Vector(force * across.x, force * across.y, force * across.z)


cdef bint touches_enemy_of_any_shape(World* world, const Shot* missile) noexcept nogil:
    cdef const Traits* shooter = &world.traits[missile.shooter]
    cdef int index, uid
    for index in range(count_enemies(world, shooter)):
        uid = enemy_uid(shooter, index)
        if not is_docked(world, uid) and body_within(world, &missile.position, uid, shooter.missile_radius):
            return True
    return False


cdef inline bint touches_enemy(World* world, Shot* missile) noexcept nogil:
    """Also works out for how many ticks nobody can come close enough, and does not look again before then."""
    cdef const Traits* shooter = &world.traits[missile.shooter]
    cdef const Unit* enemy
    cdef float clearance = 1e6
    cdef int index, uid, falling = False
    if world.specials != NULL:
        return touches_enemy_of_any_shape(world, missile)
    if missile.clear_ticks > 0:
        missile.clear_ticks -= 1
        return False
    for index in range(count_enemies(world, shooter)):
        uid = enemy_uid(shooter, index)
        enemy = &world.units[uid]
        if enemy.alive:
            clearance = min(clearance, sqrtf(gap2(&missile.position, &enemy.position)) - world.traits[uid].radius)
            falling |= enemy.falling
    clearance -= shooter.missile_radius
    if not falling:
        missile.clear_ticks = <int>(clearance / ((MISSILE_SPEED + world.rules.top_unit_speed) * TICK + 1))
    return clearance <= 0


cdef void explode(World* world, const Shot* missile) noexcept nogil:
    cdef const Traits* shooter = &world.traits[missile.shooter]
    cdef float reach
    cdef int uid
    for uid in range(world.num_units):
        if world.units[uid].alive and world.traits[uid].team != shooter.team:
            reach = shooter.blast_radius + (world.traits[uid].radius if world.rules.blast_reaches_bodies else 0)
            if axis_gap2(world, &missile.position, uid) <= square(reach):
                hit(world, uid, shooter.damage)


cdef inline bint fly(World* world, Shot* missile) noexcept nogil:
    """One tick of a missile; false once it has exploded."""
    cdef const Traits* shooter = &world.traits[missile.shooter]
    cdef Vector* v = &missile.velocity
    cdef Vector steer = Vector(0, 0, 0)
    cdef float speed = length(v), impulse = TICK / shooter.missile_mass
    cdef float thrust = THRUST * max(<float>-1, min(<float>1, (MISSILE_SPEED - speed) / THRUST_FADE)) / speed
    if missile.age * TICK >= HOMING_DELAY and world.units[missile.target].alive:
        steer = steering_force(missile, &world.units[missile.target].position, speed)
    v.x += (thrust * v.x + steer.x) * impulse
    v.y += (thrust * v.y + steer.y) * impulse
    v.z += (thrust * v.z + steer.z) * impulse
    if square(v.x) + square(v.y) + square(v.z) > square(MISSILE_SPEED):
        speed = MISSILE_SPEED / length(v)
        v[0] = Vector(v.x * speed, v.y * speed, v.z * speed)
    missile.position.x += v.x * TICK
    missile.position.y += v.y * TICK
    missile.position.z += v.z * TICK
    missile.age += 1
    cdef bint spent = missile.age >= shooter.missile_ticks or missile.position.z <= world.rules.ground
    if spent or touches_enemy(world, missile):
        explode(world, missile)
        return False
    return True


cdef void advance_shots(World* world) noexcept nogil:
    cdef int index, kept = 0
    cdef Shot* shot
    for index in range(world.clock.num_shots):
        shot = &world.shots[index]
        if burn(world, shot) if world.traits[shot.shooter].weapon == LASER else fly(world, shot):
            world.shots[kept] = shot[0]
            kept += 1
    world.clock.num_shots = kept
