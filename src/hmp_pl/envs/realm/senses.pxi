# Writes every population's observation. A place that was empty and still is costs nothing.

cdef enum:
    PER_OCCUPANT = 15  # of 255, so a tile shows up to 17


cdef struct Crowd:
    # The living, oldest first
    int count
    int[MAX_CAP] number
    int16_t[MAX_CAP] row
    int16_t[MAX_CAP] column


cdef void gather(World* world, Crowd* crowd) noexcept nogil:
    cdef int[MAX_CAP] ages, numbers
    cdef int number, place, other, rank
    crowd.count = 0
    for number in range(world.cap):
        if world.agents[number].alive:
            place = crowd.count
            ages[place], numbers[place] = world.agents[number].age, number
            crowd.count += 1
    for place in range(crowd.count):
        # Counting takes more comparisons than sorting, but they are done many at a time.
        rank = 0
        for other in range(place):
            rank += ages[other] >= ages[place]
        for other in range(place + 1, crowd.count):
            rank += ages[other] > ages[place]
        crowd.number[rank] = number = numbers[place]
        crowd.row[rank], crowd.column[rank] = world.agents[number].row, world.agents[number].column


cdef void paint_planes(World* world, Crowd* crowd) noexcept nogil:
    """The whole map in a grid's channels, from which each agent's is cut."""
    cdef int area = world.width * world.width, tile, place
    cdef uint8_t material
    cdef uint8_t* tiles = world.tiles
    cdef uint8_t* plane = world.planes
    for material in range(NUM_CHANNELS - 1):
        for tile in range(area):
            plane[tile] = 255 if tiles[tile] == material else 0
        plane += area
    memset(plane, 0, area)
    for place in range(crowd.count):
        tile = crowd.row[place] * world.width + crowd.column[place]
        plane[tile] = min(plane[tile] + PER_OCCUPANT, 255)


cdef void cut_grid(World* world, Agent* agent, uint8_t* grid) noexcept nogil:
    cdef int width = world.width, view = 2 * world.rules.sight + 1, channel, row
    cdef uint8_t* corner = world.planes + tile_of(world, agent) - world.rules.sight * (width + 1)
    cdef uint8_t* source
    for channel in range(NUM_CHANNELS):
        source = corner + channel * width * width
        if view == 15:  # copies of a known size need no call
            for row in range(15):
                memcpy(grid + 15 * row, source + row * width, 15)
        else:
            for row in range(view):
                memcpy(grid + view * row, source + row * width, view)
        grid += view * view


cdef int fill_view(World* world, Crowd* crowd, int number, int16_t* view, int16_t* gaps) noexcept nogil:
    """The others in sight, nearest first and then oldest first, with their distances. Returns how many."""
    cdef int16_t[MAX_CAP] apart, near
    cdef int16_t row = world.agents[number].row, column = world.agents[number].column, down, across
    cdef int count = 0, num_near = 0, other, place, slot, sight = world.rules.sight
    for other in range(crowd.count):
        down, across = crowd.row[other] - row, crowd.column[other] - column
        apart[other] = max(max(down, <int16_t>-down), max(across, <int16_t>-across))
    for other in range(crowd.count):
        near[num_near] = other
        num_near += apart[other] <= sight  # without a branch, which could not be predicted
    for place in range(num_near):
        other = near[place]
        if crowd.number[other] == number:
            continue
        if count < world.slots:
            count += 1
        elif gaps[count - 1] <= apart[other]:
            continue
        slot = count - 1
        while slot and gaps[slot - 1] > apart[other]:
            view[slot], gaps[slot] = view[slot - 1], gaps[slot - 1]
            slot -= 1
        view[slot], gaps[slot] = crowd.number[other], apart[other]
    for slot in range(count, world.slots):
        view[slot] = EMPTY_SLOT
    return count


cdef void mark_legal(World* world, int16_t* gaps, int count, uint8_t* legal) noexcept nogil:
    """A style or a target is legal if it could meet. Every move is, so lava has to be learned."""
    cdef uint8_t* styles = legal + NUM_MOVES
    cdef uint8_t* targets = styles + NUM_STYLES
    cdef int reach = -1, style, slot
    for style in range(NUM_STYLES):
        styles[style] = world.combat and count > 0 and gaps[0] <= world.styles[style].reach
        if styles[style]:
            reach = max(reach, world.styles[style].reach)
    if reach < 0:
        styles[0] = 1  # a head needs one legal action
    memset(targets, 0, world.slots)
    for slot in range(count):
        targets[slot] = gaps[slot] <= reach


cdef void describe(World* world, int number, float* own) noexcept nogil:
    """The agent's own vector, and its row in every population's table."""
    cdef Agent* agent = world.agents + number
    own[0], own[1], own[2], own[3] = agent.age, agent.health, agent.food, agent.water
    own[4], own[5], own[6], own[7] = agent.row, agent.column, agent.damage, agent.frozen
    own[8] = agent.alive and is_immune(world, agent)
    cdef int population, kin = number // world.share
    cdef float* row
    for population in range(world.populations):
        row = world.seen.entities + (
            (<Py_ssize_t>population * world.num_realms + world.index) * world.cap + number
        ) * NUM_FEATURES
        memcpy(row, own, NUM_OWN * sizeof(float))
        row[NUM_OWN] = agent.alive and population == kin


cdef void observe(World* world) noexcept nogil:
    cdef Crowd crowd
    cdef int16_t[MAX_CAP] gaps
    cdef Observations* seen = &world.seen
    cdef int side = 2 * world.rules.sight + 1, number, slot, population
    cdef int num_cells = NUM_CHANNELS * side * side, num_actions = NUM_MOVES + NUM_STYLES + world.slots + 1
    cdef Py_ssize_t seat
    cdef int16_t* view
    gather(world, &crowd)
    paint_planes(world, &crowd)
    for number in range(world.cap):
        seat = seat_of(world, number)
        if not (world.agents[number].alive or seen.alive[seat]):
            continue
        seen.alive[seat], view = world.agents[number].alive, seen.views + seat * world.slots
        describe(world, number, seen.own + seat * NUM_OWN)
        if seen.alive[seat]:
            cut_grid(world, world.agents + number, seen.grid + seat * num_cells)
            mark_legal(world, gaps, fill_view(world, &crowd, number, view, gaps), seen.legal + seat * num_actions)
        else:
            memset(seen.grid + seat * num_cells, 0, num_cells)
            memset(seen.legal + seat * num_actions, 1, num_actions)
            for slot in range(world.slots):
                view[slot] = ABSENT_SLOT
    for population in range(world.populations):
        seat = 2 * (population * world.num_realms + world.index)
        seen.state[seat] = crowd.count / <float>world.cap
        seen.state[seat + 1] = world.realm.share / <float>world.share
