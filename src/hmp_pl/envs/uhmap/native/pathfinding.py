"""Finds the shortest way round obstacles. Only the leading lane runs this.

It is A* over the corners of the obstacles, and lazy in two ways. A leg is tested only when it is the best to take
next, and an obstacle's corners join the search only once it has blocked a leg. So most searches look at few of either.
"""

import math

from hmp_pl.compiler.language import Bits, Long, Vector, bit_if, f32, is_among, rare
from hmp_pl.compiler.maths import INFINITY, ZERO, dot, ground_gap2, square
from hmp_pl.envs.uhmap.native.barriers import MARGIN
from hmp_pl.envs.uhmap.native.bounds import is_within_bounds
from hmp_pl.envs.uhmap.native.state import Stop, Unit, World
from hmp_pl.envs.uhmap.survey import UNRANKED, rank, ranked_uid
from hmp_pl.envs.uhmap.terrain.shapes import NUM_CORNERS, corner, gap_to, in_the_way
from hmp_pl.envs.uhmap.units.commands import NOBODY

_START, _GOAL = 0, 1  # the first two stops
_GRAZING = f32(0.45)  # a little over the tangent of half the turn at an octagon's corner


def _weigh(world: World, stop: Stop, before: int, beyond: Long) -> None:
    """Takes the leg from a reached stop, if it is the best yet of those that rank beyond one that was blocked."""
    origin = world.stops[before]
    way = stop.place - origin.place
    away2 = dot(way, way)
    # A shortest way only grazes a corner, but a unit that starts close to an obstacle may first have to back off.
    grazes = square(dot(way, stop.outwards)) <= square(_GRAZING) * away2
    cost = origin.cost + math.sqrt(away2)
    leg = rank(cost, before)
    is_better = (grazes | ((before == _START) & (away2 < square(stop.margin)))) & (beyond < leg) & (leg < stop.leg)
    stop.leg, stop.cost = leg if is_better else stop.leg, cost if is_better else stop.cost


def _choose_leg(world: World, stop: Stop, beyond: Long) -> None:
    stop.leg, stop.cost = UNRANKED, INFINITY
    before = world.last_reached
    while before != NOBODY:
        _weigh(world, stop, before, beyond)
        before = world.stops[before].reached_after


def _add_stop(world: World, count: int, place: Vector, outwards: Vector, margin: float, goal: Vector) -> int:
    stop = world.stops[count]
    stop.place, stop.outwards, stop.margin, stop.is_reached = place, outwards, margin, False
    stop.to_goal = math.sqrt(ground_gap2(place, goal))
    _choose_leg(world, stop, -1)
    return count + 1


def _add_corners(world: World, unit: Unit, count: int, index: int, goal: Vector) -> int:
    obstacle, margin = world.terrain.obstacles[index], unit.radius + MARGIN
    for number in range(NUM_CORNERS):
        place, outwards = corner(obstacle, number, margin)
        if is_within_bounds(world.rules, place, margin):
            count = _add_stop(world, count, Vector(place.x, place.y, goal.z), outwards, obstacle.radius + margin, goal)
    return count


def _most_promising(world: World, count: int) -> int:
    best, least = NOBODY, INFINITY
    for index in range(count):
        stop = world.stops[index]
        total = INFINITY if stop.is_reached else stop.cost + stop.to_goal
        best, least = (index, total) if total < least else (best, least)
    return best


@rare
def find_way(world: World, unit: Unit, start: Vector, goal: Vector, solid: Bits, blocker: int) -> tuple[Vector, bool]:
    """The first place to make for, and whether there is a way. The last leg may run into what holds the goal."""
    terrain, stops, level, before_goal = world.terrain, world.stops, Vector(ZERO, ZERO, ZERO), solid
    stops[_START].place, stops[_START].cost, stops[_START].is_reached = start, 0, True
    world.last_reached, stops[_START].reached_after = _START, NOBODY
    count, known = _add_stop(world, _GOAL, goal, level, ZERO, goal), 0
    while True:
        if blocker != NOBODY and not is_among(known, blocker):
            count, known = _add_corners(world, unit, count, blocker, goal), known | bit_if(True, blocker)
        best = _most_promising(world, count)
        if best == NOBODY:
            return goal, False
        stop, before = stops[best], ranked_uid(stops[best].leg)
        blocker = in_the_way(
            terrain, before_goal if best == _GOAL else solid, stops[before].place, stop.place, unit.radius
        )
        if best == _GOAL and blocker != NOBODY and gap_to(terrain.obstacles[blocker], goal) < unit.radius:
            before_goal ^= bit_if(True, blocker)
            continue
        if blocker != NOBODY:
            _choose_leg(world, stop, stop.leg)
            continue
        stop.is_reached, stop.first = True, best if before == _START else stops[before].first
        world.last_reached, stop.reached_after = best, world.last_reached
        if best == _GOAL:
            return stops[stop.first].place, True
        for index in range(count):
            if not stops[index].is_reached:
                _weigh(world, stops[index], best, -1)
