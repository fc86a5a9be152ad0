"""Leads units round obstacles, and decides when a route must be planned again. Only the leading lane runs this."""

import math

from hmp_pl.compiler.language import Vector, across, add, among, bit_if, f32, is_among, rare, u32
from hmp_pl.compiler.maths import ONE, ZERO, ground_gap2, square
from hmp_pl.envs.uhmap.native.barriers import clearance, underside
from hmp_pl.envs.uhmap.native.pathfinding import find_way
from hmp_pl.envs.uhmap.native.state import TICK, Route, Unit, World
from hmp_pl.envs.uhmap.terrain.shapes import in_the_way
from hmp_pl.envs.uhmap.units.commands import NOBODY

_ROUTE_TICKS = 24  # for which a route is trusted
_FORESIGHT = f32(1.5 * _ROUTE_TICKS) * TICK  # a unit turns aside for what it would meet within so many seconds
_GOAL_DRIFT, _LEAST_DRIFT = f32(0.15), f32(100)  # a goal may move by this share of its distance, or by so many cm
_NEW_GOAL = f32(4)  # drifts; a goal that has jumped farther is another one
_REACHED = f32(30)
_TICKS_PER_MEASURE = 4  # of the clearance of a unit that is beside an obstacle


@rare
def _plan(world: World, unit: Unit, goal: Vector) -> None:
    """A detour goes on until the whole way is clear. Otherwise a unit that had left a dead end would turn back."""
    route, terrain, start = world.routes[unit.uid], world.terrain, underside(unit, unit.position)
    end, away = Vector(goal.x, goal.y, start.z), math.sqrt(ground_gap2(goal, start))
    persists = route.detours and ground_gap2(goal, route.goal) < square(_NEW_GOAL * route.drift)
    ahead = end if persists else start + (end - start) * min(ONE, unit.speed * _FORESIGHT / max(away, ONE))
    route.goal, route.drift = goal, max(_LEAST_DRIFT, _GOAL_DRIFT * away)
    route.ticks_left, route.detours = _ROUTE_TICKS, False
    blocker = in_the_way(terrain, terrain.stops_driving, start, ahead, unit.radius)
    if blocker != NOBODY:
        route.via, route.detours = find_way(world, unit, start, end, blocker)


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
