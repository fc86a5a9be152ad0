# Support drones: healing and the dodge bonus.

cdef inline bint is_supported(World* world, int drone, int uid) noexcept nogil:
    return (
        world.traits[drone].team == world.traits[uid].team
        and world.units[drone].alive
        and (drone != uid or world.rules.support_helps_itself)
        and gap2(&world.units[drone].position, &world.units[uid].position) <= square(world.traits[drone].fire_range)
    )


cdef void heal(World* world) noexcept nogil:
    cdef int index, drone, ally
    cdef const Traits* traits
    cdef Unit* unit
    for index in range(world.num_supporters):
        drone = world.supporters[index]
        traits = &world.traits[drone]
        if not world.units[drone].alive:
            continue
        for ally in range(traits.team_start, traits.team_end):
            unit = &world.units[ally]
            if unit.alive and unit.hp < unit.max_hp and is_supported(world, drone, ally):
                if traits.heals_own_class or world.traits[ally].class_id != traits.class_id:
                    unit.hp = min(unit.hp + traits.heal_per_tick, unit.max_hp)


cdef float dodge_chance(World* world, int uid) noexcept nogil:
    cdef float chance = world.traits[uid].dodge + world.units[uid].inherited_dodge
    cdef int index
    for index in range(world.num_supporters):
        if is_supported(world, world.supporters[index], uid):
            chance += world.traits[world.supporters[index]].dodge_bonus
    return chance


cdef void bequeath_dodge(World* world, int drone) noexcept nogil:
    """The server takes the bonus back when an ally leaves the range, but not when the drone dies."""
    cdef const Traits* traits = &world.traits[drone]
    cdef int ally
    if traits.dodge_bonus > 0:
        for ally in range(traits.team_start, traits.team_end):
            if is_supported(world, drone, ally):
                world.units[ally].inherited_dodge += traits.dodge_bonus
