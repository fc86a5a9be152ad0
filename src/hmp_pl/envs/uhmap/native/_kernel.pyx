"""The tick loop. Worlds share nothing, so any thread may step any range of them."""

from libc.math cimport INFINITY, M_PI, atan2f, cos, cosf, fabsf, isfinite, remainderf, sin, sinf, sqrtf, tanf
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from hmp_pl.envs.uhmap._splitmix cimport next_uniform

import numpy as np

from hmp_pl.envs.uhmap.classes import Family, Role, Weapon
from hmp_pl.envs.uhmap.commands import DIRECTIONS, Verb
from hmp_pl.envs.uhmap.levels import Prop
from hmp_pl.envs.uhmap.world import EndReason, Event

include "state.pxi"
include "support.pxi"
include "perception.pxi"
include "bounds.pxi"
include "movement.pxi"
include "weapons.pxi"
include "combat.pxi"
include "carriers.pxi"
include "movers.pxi"
include "flyers.pxi"
include "planes.pxi"
include "balls.pxi"
include "props.pxi"
include "families.pxi"


cdef dict record_types():
    cdef Traits traits
    cdef Unit unit
    cdef Special special
    cdef Item item
    cdef Shot shot
    cdef Clock clock
    return {
        "traits": np.asarray(<Traits[:1]>&traits).dtype,
        "unit": np.asarray(<Unit[:1]>&unit).dtype,
        "special": np.asarray(<Special[:1]>&special).dtype,
        "item": np.asarray(<Item[:1]>&item).dtype,
        "shot": np.asarray(<Shot[:1]>&shot).dtype,
        "clock": np.asarray(<Clock[:1]>&clock).dtype,
    }


RECORD_TYPES = record_types()
MISSILE_TOP_SPEED = MISSILE_SPEED
HAS_VECTOR_UNIT = bool(hmp_has_vector_unit())


cdef void run_tick(World* world) noexcept nogil:
    """Everyone decides before anyone moves or is hit, so no UID acts on fresher positions than another."""
    cdef int uid
    cdef bint mixed = world.specials != NULL
    world.clock.tick += 1
    if world.clock.tick % TICKS_PER_MATRIX == 0:
        measure_distances(world)
    uid = world.clock.tick % TICKS_PER_LOOK
    while uid < world.num_units:
        if world.units[uid].alive:
            look_around(world, uid)
        uid += TICKS_PER_LOOK
    for uid in range(world.num_units):
        if world.units[uid].alive and (not mixed or has_controller(world, uid)):
            run_controller(world, uid)
    if mixed:
        decide_others(world)
    move_all(world)
    if mixed:
        move_others(world)
        meet_others(world)
    if world.num_items:
        run_props(world)
    advance_shots(world)
    heal(world)


cdef class Kernel:
    """Steps the arrays of a `NativeEngine`, which checks their shapes."""

    cdef Rules rules
    cdef bint vectorised
    cdef Traits[::1] traits
    cdef int32_t[::1] supporters
    cdef Clock[::1] clocks
    cdef Unit[:, ::1] units
    cdef Special[:, ::1] specials
    cdef Item[:, ::1] items
    cdef int32_t[::1] winner
    cdef Shot[:, ::1] shots
    cdef int16_t[:, :, ::1] seen, neighbours
    cdef int32_t[:, ::1] drivers
    cdef float[:, ::1] columns, yaw, hp
    cdef float[:, :, ::1] distance, position, velocity
    cdef uint8_t[:, ::1] alive
    cdef int32_t[:, :, ::1] events

    def __init__(self, rules, traits, arrays, state, vectorised):
        self.rules = rules
        self.vectorised = vectorised
        self.traits = traits
        self.supporters = np.flatnonzero(traits["heal_per_tick"]).astype(np.int32)
        self.clocks, self.units, self.shots = arrays["clocks"], arrays["units"], arrays["shots"]
        self.specials, self.items, self.winner = arrays["specials"], arrays["items"], state.winner
        self.seen, self.neighbours = arrays["seen"], arrays["neighbours"]
        self.columns = np.zeros((len(state.alive), (len(traits) // LANES + 1) * sizeof(Drivers) // 4), np.float32)
        self.drivers = np.zeros(state.alive.shape, np.int32)
        self.alive = state.alive.view(np.uint8)
        self.position, self.velocity, self.yaw, self.hp = state.position, state.velocity, state.yaw, state.hp
        self.distance, self.events = state.distance, state.events

    cdef World open_world(self, Py_ssize_t index) noexcept nogil:
        cdef World world
        world.rules = &self.rules
        world.traits = &self.traits[0]
        world.supporters = &self.supporters[0]
        world.num_supporters = self.supporters.shape[0]
        world.num_units = self.traits.shape[0]
        world.max_shots = self.shots.shape[1]
        world.vectorised = self.vectorised
        world.clock = &self.clocks[index]
        world.units = &self.units[index, 0]
        world.specials = &self.specials[index, 0] if self.specials.shape[1] else NULL
        world.items, world.num_items = &self.items[index, 0], self.items.shape[1]
        world.winner = &self.winner[index]
        world.shots = &self.shots[index, 0]
        world.distance = &self.distance[index, 0, 0]
        world.columns = &self.columns[index, 0]
        world.drivers = &self.drivers[index, 0]
        world.seen = &self.seen[index, 0, 0]
        world.neighbours = &self.neighbours[index, 0, 0]
        world.events = &self.events[index, 0, 0]
        return world

    cdef void report(self, Py_ssize_t index) noexcept nogil:
        cdef Unit* unit
        cdef int uid
        for uid in range(self.traits.shape[0]):
            unit = &self.units[index, uid]
            self.alive[index, uid] = unit.alive
            (<Vector*>&self.position[index, uid, 0])[0] = unit.position
            (<Vector*>&self.velocity[index, uid, 0])[0] = unit.velocity
            self.hp[index, uid] = unit.hp if self.traits[uid].reports_hp or not unit.alive else -1
            if unit.alive:
                self.yaw[index, uid] = atan2f(unit.facing_y, unit.facing_x) * <float>(180 / M_PI)

    def reset(self, const int64_t[:] worlds, const double[:, :, :] position, const double[:, :] yaw,
              const double[:, :] hp, const uint64_t[:] seed):
        cdef World world
        cdef Unit* unit
        cdef const Traits* traits
        cdef int row, uid
        with nogil:
            for row in range(worlds.shape[0]):
                world = self.open_world(worlds[row])
                world.clock[0] = Clock(seed[row], 0, 0, 0, 0, RUNNING, world.clock.total_steps)
                world.winner[0] = NOBODY
                memset(world.units, 0, world.num_units * sizeof(Unit))
                for uid in range(world.num_units):
                    unit = &world.units[uid]
                    unit.alive = True
                    unit.falling = not world.traits[uid].flies
                    unit.position = Vector(position[row, uid, 0], position[row, uid, 1], position[row, uid, 2])
                    unit.facing_x = cos(yaw[row, uid] * M_PI / 180)
                    unit.facing_y = sin(yaw[row, uid] * M_PI / 180)
                    unit.hp = unit.max_hp = world.traits[uid].own_hp if world.traits[uid].own_hp else hp[row, uid]
                    start_controller(unit)
                if world.specials != NULL:
                    start_others(&world)
                start_props(&world)
                for uid in range(world.num_units):
                    traits = &world.traits[uid]
                    obey(&world, uid, traits.initial_verb, traits.initial_argument, traits.initial_point)
                measure_distances(&world)
                self.report(worlds[row])

    def step(self, const int32_t[:, ::1] verb, const int32_t[:, ::1] argument, const float[:, :, ::1] point,
             Py_ssize_t start, Py_ssize_t stop):
        """The server replies before its orders act, so a step is the last orders' ticks and then the new orders."""
        cdef World world
        cdef Py_ssize_t index
        cdef int tick, uid
        with nogil:
            for index in range(start, stop):
                world = self.open_world(index)
                world.clock.num_events = 0
                for tick in range(self.rules.step_ticks):
                    run_tick(&world)
                # Before the orders, because one that cancels a move would show in the velocity a step early.
                self.report(index)
                for uid in range(world.num_units):
                    if world.units[uid].alive and (verb[index, uid] == DETACH or not is_docked(&world, uid)):
                        obey(&world, uid, verb[index, uid], argument[index, uid],
                             (<const Vector*>&point[index, uid, 0])[0])
                world.clock.steps += 1
                world.clock.total_steps += 1
                if world.clock.steps >= self.rules.max_steps:
                    end_episode(&world, TIME_UP, NOBODY)
