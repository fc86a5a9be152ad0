"""Where a level ends: its kill walls, and the edges of its floor."""

import math

from hmp_pl.compiler.language import Vector, f32, rare
from hmp_pl.compiler.maths import ZERO, clamp, square
from hmp_pl.envs.uhmap.native.barriers import put_down
from hmp_pl.envs.uhmap.native.damage import announce, destroy
from hmp_pl.envs.uhmap.native.state import TICK, Rules, Unit, World
from hmp_pl.envs.uhmap.world import Event

_CORRIDOR_HALF_THICKNESS = f32(50)


def is_near_bounds(world: World, unit: Unit) -> bool:
    return max(abs(unit.position.x), abs(unit.position.y)) >= world.rules.open_ground


def is_within_bounds(rules: Rules, place: Vector, radius: float) -> bool:
    """Whether a route may lead through a place."""
    x, y, edges, corridor = place.x, place.y, rules.edges, rules.corridor
    if max(abs(x), abs(y)) + radius < rules.open_ground:
        return True
    is_on_floor = edges[0] <= x <= edges[2] and edges[1] <= y <= edges[3]
    is_in_ring = not rules.ring[0] or math.sqrt(x * x + y * y) + radius < rules.ring[0]
    is_in_corridor = not corridor[0] or abs(y) + radius + _CORRIDOR_HALF_THICKNESS < corridor[0]
    return is_on_floor and is_in_ring and is_in_corridor and max(abs(x), abs(y)) + radius < rules.wall_distance


def _keep_on_floor(world: World, unit: Unit) -> None:
    place, velocity, edges = unit.position, unit.velocity, world.rules.edges
    x, y = clamp(place.x, edges[0], edges[2]), clamp(place.y, edges[1], edges[3])
    unit.position = Vector(x, y, place.z)
    unit.velocity = Vector(velocity.x if x == place.x else ZERO, velocity.y if y == place.y else ZERO, velocity.z)
    if x != place.x or y != place.y:
        put_down(world, unit)


def _touches_thin_wall(rules: Rules, unit: Unit) -> bool:
    place, radius, ring, corridor = unit.position, unit.radius, rules.ring, rules.corridor
    stride = max(radius, unit.speed * TICK)  # so that nobody jumps through
    if ring[0] and place.z - radius <= ring[1]:
        return -radius <= math.sqrt(square(place.x) + square(place.y)) - ring[0] <= stride + rules.ring_thickness
    if corridor[0] and corridor[1] - radius <= place.x <= corridor[2] + radius:
        return -radius - _CORRIDOR_HALF_THICKNESS <= abs(place.y) - corridor[0] <= stride + _CORRIDOR_HALF_THICKNESS
    return False


@rare
def _meet_bounds(world: World, unit: Unit) -> None:
    if max(abs(unit.position.x), abs(unit.position.y)) + unit.radius < world.rules.wall_distance:
        _keep_on_floor(world, unit)
        if not _touches_thin_wall(world.rules, unit):
            return
    announce(world, Event.HIT_WALL, unit.uid)
    destroy(world, unit)


def check_walls(world: World, unit: Unit) -> None:
    if is_near_bounds(world, unit):
        _meet_bounds(world, unit)
