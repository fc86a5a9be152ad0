# Scripted populations. They use only the tiles and agents in an agent's own view.


cdef inline uint32_t row_bits(uint8_t* cells, int channels, int view) noexcept nogil:
    """Bit `i` says whether cell `i` of a row of a grid is set in any of some consecutive materials' channels."""
    cdef uint64_t eight, part
    cdef uint32_t bits = 0
    cdef int start, channel
    for start in range(0, view, 8):
        eight = 0
        for channel in range(channels):
            memcpy(&part, cells + channel * view * view + start, 8)  # may run on into the next row, which is masked off
            eight |= part
        bits |= (((eight & 0x0101010101010101ULL) * 0x0102040810204080ULL) >> 56) << start
    return bits & ((1U << view) - 1)


cdef inline uint32_t spread(uint32_t* row) noexcept nogil:
    return (row - 1)[0] | row[1] | row[0] << 1 | row[0] >> 1


cdef int first_move_to_supplies(World* world, uint8_t* grid, bint wants_water) noexcept nogil:
    """Along a shortest path to the nearest forest or shore on the grid, or NOBODY if there is none.

    Floods outwards from all of them at once, a row of bits at a time, until the flood is beside the agent.
    """
    cdef int sight = world.rules.sight, view = 2 * sight + 1, area = view * view, row, direction, turn
    cdef uint32_t[MAX_VIEW + 2] walkable, goals, flood, wider  # with an empty row above and below
    cdef uint32_t grown
    cdef uint8_t* cells
    goals[0] = goals[view + 1] = flood[0] = flood[view + 1] = 0
    for row in range(1, view + 1):
        cells = grid + (row - 1) * view
        walkable[row] = row_bits(cells + LAVA * area, STONE - LAVA + 1, view) ^ ((1U << view) - 1)
        goals[row] = row_bits(cells + (WATER if wants_water else FOREST) * area, 1, view)
    for row in range(1, view + 1):
        flood[row] = spread(goals + row) & walkable[row] if wants_water else goals[row]
    if flood[sight + 1] >> sight & 1:
        return 0
    while not spread(flood + sight + 1) >> sight & 1:
        grown = 0
        for row in range(1, view + 1):
            wider[row] = spread(flood + row) & walkable[row] & ~flood[row]
            grown |= wider[row]
        if not grown:
            return NOBODY
        for row in range(1, view + 1):
            flood[row] |= wider[row]
    turn = <int>(draw(world) * 4)  # so that ties favour no direction
    while True:
        direction = 1 + turn % 4
        if flood[sight + 1 + MOVE_ROW[direction]] >> (sight + MOVE_COLUMN[direction]) & 1:
            return direction
        turn += 1


cdef int wander(World* world, Agent* agent) noexcept nogil:
    """A random step that is safe. One towards the middle of the map is three times as likely."""
    cdef int chosen = 0, total = 0, direction, weight, inward
    for direction in range(1, NUM_MOVES):
        if world.tiles[tile_of(world, agent) + MOVE_ROW[direction] * world.width + MOVE_COLUMN[direction]] >= FOREST:
            inward = MOVE_ROW[direction] * (world.width // 2 - agent.row)
            inward += MOVE_COLUMN[direction] * (world.width // 2 - agent.column)
            weight = 3 if inward > 0 else 1
            total += weight
            if draw(world) * total < weight:
                chosen = direction
    return chosen


cdef void aim(World* world, int number, Order* order) noexcept nogil:
    """The most damage that can be done to an agent of another population."""
    cdef int16_t* view = view_of(world, number)
    cdef int first_kin = number - number % world.share, most = 0, slot, style, apart
    cdef Agent* other
    for slot in range(world.slots):
        if view[slot] < 0:
            return
        other = world.agents + view[slot]
        if first_kin <= view[slot] < first_kin + world.share or is_immune(world, other):
            continue
        apart = distance(world.agents + number, other)
        for style in range(NUM_STYLES):
            if world.styles[style].damage > most and apart <= world.styles[style].reach:
                most, order.style, order.slot = world.styles[style].damage, style, slot


cdef void play_script(World* world, int number, int script) noexcept nogil:
    cdef Agent* agent = world.agents + number
    cdef Order* order = world.orders + number
    order.move, order.style, order.slot = 0, 0, world.slots
    if script == IDLE:
        return
    cdef int view = 2 * world.rules.sight + 1
    cdef uint8_t* grid = world.seen.grid + seat_of(world, number) * NUM_CHANNELS * view * view
    order.move = first_move_to_supplies(world, grid, agent.water * world.rules.food < agent.food * world.rules.water)
    if order.move == NOBODY:
        order.move = wander(world, agent)
    if script == HUNTER:
        aim(world, number, order)
