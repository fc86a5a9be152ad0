"""The hot loops of an observation: the units' rows, and the units that fill each observer's slots."""

from libc.stdint cimport int16_t, int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from hmp_pl.envs.uhmap._splitmix cimport next_uniform

from hmp_pl.envs.observation import ABSENT_SLOT, EMPTY_SLOT

cdef int16_t EMPTY = EMPTY_SLOT, ABSENT = ABSENT_SLOT

cdef enum:
    NUM_IDENTITY_FEATURES = 14
    NUM_FEATURES = 23


def fill_unit_rows(float[:, :, ::1] entities, const float[:, ::1] identity, const int32_t[::1] uid_of_row, world):
    """A living unit's row is its identity, position, velocity, hit points, yaw and top speed. A dead one's is zero."""
    cdef const uint8_t[:, ::1] alive = world.alive.view("uint8")
    cdef const float[:, :, ::1] position = world.position, velocity = world.velocity
    cdef const float[:, ::1] hp = world.hp, yaw = world.yaw, max_speed = world.max_speed
    cdef int index, row, uid
    cdef float* out
    with nogil:
        for index in range(entities.shape[0]):
            for row in range(uid_of_row.shape[0]):
                uid, out = uid_of_row[row], &entities[index, row, 0]
                if not alive[index, uid]:
                    memset(out, 0, NUM_FEATURES * sizeof(float))
                    continue
                memcpy(out, &identity[row, 0], NUM_IDENTITY_FEATURES * sizeof(float))
                out += NUM_IDENTITY_FEATURES
                memcpy(out, &position[index, uid, 0], 3 * sizeof(float))
                memcpy(out + 3, &velocity[index, uid, 0], 3 * sizeof(float))
                out[6], out[7], out[8] = hp[index, uid], yaw[index, uid], max_speed[index, uid]


cdef inline void fill_slots(
    int16_t* slots, int num_slots, int first_row, int end_row, int own_row, const int32_t* uid_of_row,
    const float* distance, const uint8_t* alive, float sight, uint64_t* dice,
) noexcept nogil:
    """Put the nearest visible rows of a range into the slots, by insertion; shuffle them if given dice."""
    cdef int row, slot, other, count = 0
    cdef int candidates = end_row - first_row - (first_row <= own_row < end_row)
    cdef float away
    if num_slots == 0:
        return
    for row in range(first_row, end_row):
        away = distance[uid_of_row[row]]
        if away > sight or not alive[uid_of_row[row]] or row == own_row:
            continue
        if count < num_slots:
            count += 1
        elif away >= distance[uid_of_row[slots[count - 1]]]:
            continue
        slot = count - 1
        while slot > 0 and distance[uid_of_row[slots[slot - 1]]] > away:
            slots[slot] = slots[slot - 1]
            slot -= 1
        slots[slot] = row
    for slot in range(count, num_slots):
        slots[slot] = EMPTY if slot < candidates else ABSENT
    if dice != NULL:
        for slot in range(count - 1, 0, -1):
            other = <int>(next_uniform(dice) * (slot + 1))
            slots[slot], slots[other] = slots[other], slots[slot]


def fill_views(
    int16_t[:, :, ::1] views, const float[:, :, ::1] distance, const uint8_t[:, ::1] alive,
    const int32_t[::1] uid_of_row, int ally_slots, int enemy_slots, float sight, const uint64_t[::1] shuffle_keys,
):
    """Write the unit slots of `views`. The observers are the first rows; `shuffle_keys` may be None."""
    cdef int world, agent, slot, num_agents = views.shape[1], num_units = uid_of_row.shape[0]
    cdef uint64_t stream
    cdef uint64_t* dice = NULL if shuffle_keys is None else &stream
    cdef int16_t* slots
    cdef const float* away
    with nogil:
        for world in range(views.shape[0]):
            if dice != NULL:
                stream = shuffle_keys[world]
            for agent in range(num_agents):
                slots = &views[world, agent, 0]
                if not alive[world, uid_of_row[agent]]:
                    for slot in range(ally_slots + enemy_slots):
                        slots[slot] = ABSENT
                    continue
                away = &distance[world, uid_of_row[agent], 0]
                slots[0] = agent
                fill_slots(slots + 1, ally_slots - 1, 0, num_agents, agent,
                           &uid_of_row[0], away, &alive[world, 0], sight, dice)
                fill_slots(slots + ally_slots, enemy_slots, num_agents, num_units, agent,
                           &uid_of_row[0], away, &alive[world, 0], sight, dice)
