"""Keeps bodies out of obstacles."""

from hmp_pl.compiler.language import Vector, across, among, f32, is_among, members, rare
from hmp_pl.compiler.maths import INFINITY, ZERO, dot, ground_gap2
from hmp_pl.envs.uhmap.native.state import Unit, World
from hmp_pl.envs.uhmap.terrain.shapes import NUM_CORNERS, corner, gap_to, in_the_way, way_out
from hmp_pl.envs.uhmap.units.commands import NOBODY

MARGIN = f32(20)  # that a unit leaves between its body and an obstacle, where it has the choice
_REBOUND = f32(0.05)  # cm, so that no rounding leads a sliding body inwards
_UNDERGROUND = f32(-1e6)
_FAR = f32(1e6)


def underside(unit: Unit, place: Vector) -> Vector:
    """Only a unit that flies gets over an obstacle, however high another is while it falls."""
    return Vector(place.x, place.y, place.z - unit.radius - unit.stem if unit.flies else _UNDERGROUND)


def _barrier(world: World, unit: Unit, start: Vector, end: Vector) -> int:
    terrain = world.terrain
    return in_the_way(terrain, terrain.stops_driving, underside(unit, start), underside(unit, end), unit.radius)


def can_go(world: World, unit: Unit, place: Vector) -> bool:
    return _barrier(world, unit, unit.position, place) == NOBODY


@rare
def clearance(world: World, unit: Unit) -> float:
    """How far it can drive without touching an obstacle."""
    terrain, position, least = world.terrain, unit.position, int(_FAR)
    solid, bottom = terrain.stops_driving, underside(unit, position).z
    for index in across(0, solid):
        obstacle = terrain.obstacles[index]
        gap = gap_to(obstacle, position) if is_among(solid, index) & (obstacle.top > bottom) else _FAR
        least = min(least, int(gap))  # LLVM would not vectorise a minimum of floats
    return least - unit.radius - 1


@rare
def slide_off_obstacles(world: World, unit: Unit, place: Vector) -> tuple[Vector, bool]:
    """Where a unit that makes for a place gets to, and whether it met an obstacle."""
    met = _barrier(world, unit, unit.position, place)
    if met == NOBODY:
        return place, False
    outwards, _ = way_out(world.terrain.obstacles[met], unit.position)
    slid = place + outwards * (_REBOUND - min(dot(place - unit.position, outwards), ZERO))
    for _ in range(2):  # the second is for an aircraft that has come down on its top
        if can_go(world, unit, slid):
            return slid, True
        slid = Vector(place.x, place.y, unit.position.z)
    return unit.position, True


def pushed_out(world: World, unit: Unit, point: Vector) -> Vector:
    """The nearest place beside the obstacle that would hold the unit at a point, or else the point itself."""
    holder = _barrier(world, unit, point, point)
    if holder == NOBODY:
        return point
    outwards, gap = way_out(world.terrain.obstacles[holder], point)
    return point + outwards * (unit.radius + MARGIN - gap)


def put_down(world: World, unit: Unit) -> None:
    """Says that a unit has come to its place without driving there, and so may be within an obstacle."""
    if world.terrain.count:
        route = world.routes[unit.uid]
        route.clearance, route.ticks_left, route.was_put_down, world.any_put_down = 0, 0, True, True


def _set_free(world: World, unit: Unit) -> None:
    position, terrain, least = unit.position, world.terrain, INFINITY
    unit.position = pushed_out(world, unit, position)
    world.routes[unit.uid].clearance = 0
    if not can_go(world, unit, unit.position):
        for index in among(0, terrain.stops_driving):
            for number in range(NUM_CORNERS):
                place, _ = corner(terrain.obstacles[index], number, unit.radius + MARGIN)
                place = Vector(place.x, place.y, position.z)
                if ground_gap2(place, position) < least and _barrier(world, unit, place, place) == NOBODY:
                    unit.position, least = place, ground_gap2(place, position)


@rare
def free_bodies(world: World) -> None:
    """Moves those that were put down within obstacles to open ground nearby. Only the leading lane may."""
    for uid in members(world.living):
        if world.routes[uid].was_put_down and not world.units[uid].docked:
            _set_free(world, world.units[uid])
        world.routes[uid].was_put_down = False
    world.any_put_down = False
