"""Steps realms and writes their observations, without the GIL. Realms share nothing, so any split gives the same."""

from libc.stdint cimport INT32_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport abs
from libc.string cimport memchr, memcpy, memset

from hmp_pl.cpu._splitmix cimport next_uniform

include "state.pxi"
include "rules.pxi"
include "senses.pxi"
include "scripts.pxi"


cdef void* address(array) except NULL:
    cdef uint8_t[::1] memory = array.reshape(-1).view("u1")
    return &memory[0]


cdef class Kernel:
    """Trusts the shapes of its arrays, and their contents to be a state that `check_state` would pass."""

    cdef World common
    cdef int[MAX_CAP] first_seats
    cdef object observations  # kept alive for the pointers into them
    cdef Realm[::1] realms
    cdef uint8_t[:, :, ::1] tiles
    cdef Agent[:, ::1] agents
    cdef Outcome[:, ::1] outcomes
    cdef int32_t[:, :, ::1] orders
    cdef int8_t[:, ::1] scripts
    cdef uint8_t[:, ::1] planes

    def __init__(self, settings, observations, *, realms, tiles, agents, outcomes, orders, scripts, planes):
        self.observations, self.realms, self.tiles, self.agents = observations, realms, tiles, agents
        self.outcomes, self.orders, self.scripts, self.planes = outcomes, orders, scripts, planes
        cdef World* world = &self.common
        world.num_realms, world.cap, world.populations = settings.num_envs, settings.cap, settings.populations
        world.share, world.slots, world.width = settings.share, settings.slots, settings.width
        world.combat, world.rules = settings.combat, settings.rules.model_dump()
        for index, style in enumerate(settings.styles.model_dump().values()):
            world.styles[index] = style
        for number in range(world.cap):
            self.first_seats[number] = number // world.share * world.num_realms * world.share + number % world.share
        world.first_seats = self.first_seats
        world.seen.entities = <float*>address(observations.entities)
        world.seen.views = <int16_t*>address(observations.views)
        world.seen.own = <float*>address(observations.own)
        world.seen.state = <float*>address(observations.state)
        world.seen.legal = <uint8_t*>address(observations.legal)
        world.seen.alive = <uint8_t*>address(observations.alive)
        world.seen.grid = <uint8_t*>address(observations.grid)

    cdef World world(self, int index, int worker) noexcept nogil:
        cdef World world = self.common
        world.index, world.realm, world.tiles = index, &self.realms[index], &self.tiles[index, 0, 0]
        world.agents, world.outcomes = &self.agents[index, 0], &self.outcomes[index, 0]
        world.orders, world.planes = <Order*>&self.orders[index, 0, 0], &self.planes[worker, 0]
        return world

    def step(self, int worker, int start, int stop):
        cdef World world
        cdef int index, number
        with nogil:
            for index in range(start, stop):
                world = self.world(index, worker)
                for number in range(world.cap):
                    if world.agents[number].alive and self.scripts[index, number // world.share] >= 0:
                        play_script(&world, number, self.scripts[index, number // world.share])
                advance(&world)
                observe(&world)

    def refresh(self, *, bint birth=False):
        """Observe a state that Python has written."""
        cdef World world
        for index in range(self.common.num_realms):
            world = self.world(index, 0)
            if birth:
                spawn(&world)
            observe(&world)
