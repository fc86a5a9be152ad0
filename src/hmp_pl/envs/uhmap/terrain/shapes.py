"""Where a point or a line lies, relative to obstacles."""

import math

from hmp_pl.compiler.language import Bits, Vector, across, among, bit_if, f32, rare, u32
from hmp_pl.compiler.maths import ONE, ZERO, clamp, square
from hmp_pl.envs.uhmap.terrain.state import Obstacle, Terrain
from hmp_pl.envs.uhmap.units.commands import NOBODY

NUM_CORNERS = 8
_SLACK = f32(0.25)  # cm of overlap put down to rounding
_TINY = f32(1e-12)
_TAN_SIXTEENTH_TURN = f32(math.tan(math.tau / 16))


def _into_frame(obstacle: Obstacle, point: Vector) -> Vector:
    """Along the obstacle and across it, from its centre."""
    x, y, cos, sin = point.x - obstacle.x, point.y - obstacle.y, obstacle.facing_x, obstacle.facing_y
    return Vector(x * cos + y * sin, y * cos - x * sin, point.z)


def turned(obstacle: Obstacle, along: float, aside: float) -> Vector:
    """A direction that is given in the obstacle's own axes."""
    cos, sin = obstacle.facing_x, obstacle.facing_y
    return Vector(along * cos - aside * sin, along * sin + aside * cos, ZERO)


def _beyond(obstacle: Obstacle, local: Vector) -> tuple[float, float]:
    """The way from the nearest point of its rectangle."""
    along, aside = obstacle.half_length, obstacle.half_width
    return local.x - clamp(local.x, -along, along), local.y - clamp(local.y, -aside, aside)


def gap_to(obstacle: Obstacle, point: Vector) -> float:
    """On the ground. Within the obstacle it is 0 or less."""
    x, y = _beyond(obstacle, _into_frame(obstacle, point))
    return math.sqrt(x * x + y * y) - obstacle.radius


def way_out(obstacle: Obstacle, point: Vector) -> tuple[Vector, float]:
    """The direction that leads straight away from it, and the gap, which is negative within it."""
    local = _into_frame(obstacle, point)
    x, y = _beyond(obstacle, local)
    away = math.sqrt(x * x + y * y)
    if away > 0:
        return turned(obstacle, x / away, y / away), away - obstacle.radius
    along, aside = abs(local.x) - obstacle.half_length, abs(local.y) - obstacle.half_width
    if along > aside:
        return turned(obstacle, math.copysign(ONE, local.x), ZERO), along - obstacle.radius
    return turned(obstacle, ZERO, math.copysign(ONE, local.y)), aside - obstacle.radius


def corner(obstacle: Obstacle, number: int, margin: float) -> tuple[Vector, Vector]:
    """A corner of the octagon that keeps a margin round it, and the way out there, whose length is about one."""
    x, y = (ONE, _TAN_SIXTEENTH_TURN) if number & 1 else (_TAN_SIXTEENTH_TURN, ONE)
    along, aside, wide = -ONE if number & 2 else ONE, -ONE if number & 4 else ONE, obstacle.radius + margin
    way = turned(obstacle, along * (obstacle.half_length + wide * x), aside * (obstacle.half_width + wide * y))
    return Vector(obstacle.x + way.x, obstacle.y + way.y, ZERO), turned(obstacle, along * x, aside * y)


def _crosses(obstacle: Obstacle, start: Vector, end: Vector, margin: float) -> bool:
    """Of the part of a line that is below its top, the nearest point is an end, or one beside a corner."""
    top, wide = obstacle.top, obstacle.radius + margin
    may_be_within = (margin == 0) & (max(start.z, end.z) < top)  # as are two who meet in smoke; a body never is
    if max(start.z, end.z) >= top:
        if min(start.z, end.z) >= top:
            return False
        cut = start + (end - start) * ((top - start.z) / (end.z - start.z))
        start, end = (cut, end) if start.z >= top else (start, cut)
    start, end = _into_frame(obstacle, start), _into_frame(obstacle, end)
    x, y = end.x - start.x, end.y - start.y
    (start_x, start_y), (end_x, end_y) = _beyond(obstacle, start), _beyond(obstacle, end)
    start_gap2, end_gap2 = square(start_x) + square(start_y), square(end_x) + square(end_y)
    is_within = may_be_within & (max(start_gap2, end_gap2) <= square(wide))
    leaves = (start_x * x + start_y * y >= 0) & (start_gap2 > square(max(wide - _SLACK, ZERO)))
    stops_short = (end_x * x + end_y * y <= 0) & (end_gap2 > square(wide))
    beside = abs(start.x * y - start.y * x) - obstacle.half_length * abs(y) - obstacle.half_width * abs(x)
    passes = (beside > 0) & (square(beside) > square(wide) * (x * x + y * y))
    return not (is_within | leaves | stops_short | passes)


def _passes_near(obstacle: Obstacle, start: Vector, end: Vector, margin: float) -> bool:
    """A quick test against the circle that holds an obstacle, which no line that crosses it can fail."""
    way, x, y = end - start, obstacle.x - start.x, obstacle.y - start.y
    per_length2 = ONE / max(square(way.x) + square(way.y), _TINY)
    share = clamp((x * way.x + y * way.y) * per_length2, ZERO, ONE)
    return square(x - share * way.x) + square(y - share * way.y) < square(obstacle.reach + margin)


@rare
def in_the_way(terrain: Terrain, obstacles: Bits, start: Vector, end: Vector, margin: float) -> int:
    """One of those obstacles that a line passes within a margin of, or NOBODY."""
    near = u32(0)
    for index in across(0, obstacles):
        near = u32(near | bit_if(_passes_near(terrain.obstacles[index], start, end, margin), index))
    for index in among(0, near & obstacles):
        if _crosses(terrain.obstacles[index], start, end, margin):
            return index
    return NOBODY


def is_hidden(terrain: Terrain, eye: Vector, point: Vector) -> bool:
    return terrain.stops_sight != 0 and in_the_way(terrain, terrain.stops_sight, eye, point, ZERO) != NOBODY


def is_covered(terrain: Terrain, gun: Vector, point: Vector) -> bool:
    return terrain.stops_shots != 0 and in_the_way(terrain, terrain.stops_shots, gun, point, ZERO) != NOBODY


def resize(obstacle: Obstacle, half_length: float, half_width: float, radius: float) -> None:
    obstacle.half_length, obstacle.half_width, obstacle.radius = half_length, half_width, radius
    obstacle.reach = math.sqrt(square(half_length) + square(half_width)) + radius
