"""Leads units round obstacles, and decides when a route must be planned again. Only the leading lane runs this."""

import math

from hmp_pl.compiler.language import Bits, Vector, across, add, among, bit_if, f32, is_among, rare, u32
from hmp_pl.compiler.maths import INFINITY, ONE, ORIGIN, ZERO, ground_gap2, square
from hmp_pl.envs.uhmap.native.barriers import clearance, pushed_out, underside
from hmp_pl.envs.uhmap.native.bodies import body_within, is_alive, neighbours_of
from hmp_pl.envs.uhmap.native.pathfinding import find_way
from hmp_pl.envs.uhmap.native.state import TICK, Route, Unit, World
from hmp_pl.envs.uhmap.terrain.shapes import in_the_way, resize
from hmp_pl.envs.uhmap.terrain.state import NUM_JAMS
from hmp_pl.envs.uhmap.units.commands import NOBODY

_ROUTE_TICKS = 24  # for which a route is trusted
_FORESIGHT = f32(1.5 * _ROUTE_TICKS) * TICK  # a unit turns aside for what it would meet within so many seconds
_GOAL_DRIFT, _LEAST_DRIFT = f32(0.15), f32(100)  # a goal may move by this share of its distance, or by so many cm
_NEW_GOAL = f32(4)  # drifts; a goal that has jumped farther is another one
_REACHED = f32(30)
_CRAWL = f32(0.2 * _ROUTE_TICKS) * TICK  # one that got no farther than it drives in these seconds was held up
_TICKS_PER_MEASURE = 4  # of the clearance of a unit that is beside an obstacle


def _note_jam(world: World, unit: Unit, route: Route) -> None:
    """A body that stands beside an obstacle may close the way as a wall would, and sliding never gets past it."""
    for uid in neighbours_of(world, unit):
        other = world.units[uid]
        stands = other.alive & other.solid & (not other.docked) & (ground_gap2(other.velocity, ORIGIN) == 0)
        is_new = uid != route.jams[0] and uid != route.jams[1]
        if stands and is_new and body_within(unit.position, other, unit.radius + _REACHED):
            route.jams[0], route.jams[1] = uid, route.jams[0]
            return


def _with_jams(world: World, unit: Unit, route: Route) -> Bits:
    """All that it must go round. It stands those bodies in the spare rows."""
    terrain, solid = world.terrain, world.terrain.stops_driving
    for place in range(NUM_JAMS):
        if is_alive(world, route.jams[place]):
            body, other = terrain.obstacles[terrain.count + place], world.units[route.jams[place]]
            body.x, body.y, body.top, body.facing_x, body.facing_y = other.position.x, other.position.y, INFINITY, 1, 0
            resize(
                body, ZERO, ZERO, min(other.radius, math.sqrt(ground_gap2(other.position, unit.position)) - unit.radius)
            )
            solid |= bit_if(True, terrain.count + place)
    return solid


def _settle_for(unit: Unit, goal: Vector, instead: Vector) -> None:
    """Without this, a unit that was sent into an obstacle would never arrive."""
    if not ground_gap2(unit.destination, goal):
        unit.destination = Vector(instead.x, instead.y, unit.destination.z)
    if not ground_gap2(unit.guard_point, goal):
        unit.guard_point = Vector(instead.x, instead.y, unit.guard_point.z)


@rare
def _plan(world: World, unit: Unit, goal: Vector) -> None:
    """A detour goes on until the whole way is clear. Otherwise a unit that had left a dead end would turn back."""
    route, start = world.routes[unit.uid], underside(unit, unit.position)
    end, away = Vector(goal.x, goal.y, start.z), math.sqrt(ground_gap2(goal, start))
    is_same = ground_gap2(goal, route.goal) < square(_NEW_GOAL * route.drift)
    if not (is_same and route.detours):
        route.jams[0] = route.jams[1] = NOBODY
    if is_same and route.ticks_left <= 0 and ground_gap2(start, route.planned_at) < square(unit.speed * _CRAWL):
        _note_jam(world, unit, route)
    foresight = ONE if is_same and route.detours else min(ONE, unit.speed * _FORESIGHT / max(away, ONE))
    route.goal, route.planned_at, route.drift = goal, start, max(_LEAST_DRIFT, _GOAL_DRIFT * away)
    route.ticks_left, route.detours, solid = _ROUTE_TICKS, False, _with_jams(world, unit, route)
    blocker = in_the_way(world.terrain, solid, start, start + (end - start) * foresight, unit.radius)
    if blocker != NOBODY:
        free = pushed_out(world, unit, Vector(goal.x, goal.y, unit.position.z))
        route.via, route.detours = find_way(world, unit, start, Vector(free.x, free.y, start.z), solid, blocker)
        _settle_for(unit, goal, free)


def _runs_out(route: Route, unit: Unit, goal: Vector) -> bool:
    is_there = route.detours & (ground_gap2(route.via, unit.position) < square(_REACHED + unit.speed * TICK))
    return is_there | (route.ticks_left <= 0) | (ground_gap2(goal, route.goal) > square(route.drift))


def _heading_for(route: Route, unit: Unit, goal: Vector) -> Vector:
    """If nothing leads to its goal, a unit heads straight there as far as it can."""
    detours = route.detours & (ground_gap2(route.via, unit.position) > 0)
    return Vector(route.via.x if detours else goal.x, route.via.y if detours else goal.y, goal.z)


def next_stop(world: World, unit: Unit, goal: Vector) -> Vector:
    """Where an aircraft heads on this tick."""
    route = world.routes[unit.uid]
    if _runs_out(route, unit, goal):
        _plan(world, unit, goal)
    route.ticks_left -= 1
    return _heading_for(route, unit, goal)


def _goal_of(unit: Unit) -> Vector:
    return Vector(unit.goal_x, unit.goal_y, ZERO)


@rare
def route_drivers(world: World, tick: int) -> None:
    """Turns the goals of this tick into stops. Those who might touch an obstacle have to take turns to move."""
    for block in range(len(world.driving)):
        drivers, lost, close = world.driving[block], u32(0), u32(0)
        for uid in across(block, drivers):
            unit, route = world.units[uid], world.routes[uid]
            lost = u32(lost | bit_if(_runs_out(route, unit, _goal_of(unit)), uid))
            close = u32(close | bit_if(route.clearance <= unit.speed * TICK, uid))
        for uid in among(block, lost & drivers):
            _plan(world, world.units[uid], _goal_of(world.units[uid]))
        for uid in among(block, close & drivers):
            unit, route = world.units[uid], world.routes[uid]
            if route.clearance > 0 or tick % _TICKS_PER_MEASURE == 0:
                route.clearance = clearance(world, unit)
            if route.clearance <= unit.speed * TICK:
                add(world.crowded, uid)
        for uid in across(block, drivers):
            unit, route, drives = world.units[uid], world.routes[uid], is_among(drivers, uid)
            stop = _heading_for(route, unit, _goal_of(unit))
            unit.goal_x, unit.goal_y = stop.x, stop.y
            route.ticks_left -= drives
            route.clearance -= unit.speed * TICK if drives else ZERO
