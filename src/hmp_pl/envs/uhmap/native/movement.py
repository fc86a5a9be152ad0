"""Bodies: falling, driving and blocking one another."""

import math

from hmp_pl.compiler.language import BLOCK, EVERYONE, Vector, across, add, f32, highest, is_among, members, own_bits
from hmp_pl.compiler.maths import ONE, ZERO, gap_beyond, ground_gap2, square
from hmp_pl.envs.uhmap.native.barriers import can_go, slide_off_obstacles
from hmp_pl.envs.uhmap.native.bodies import neighbours_of
from hmp_pl.envs.uhmap.native.bounds import check_walls, is_near_bounds
from hmp_pl.envs.uhmap.native.state import TICK, Unit, World

ARRIVAL_DISTANCE = f32(30)
_CONTACT_SLACK = f32(0.01)  # cm of overlap put down to rounding


def face(unit: Unit, point: Vector) -> None:
    away = math.sqrt(ground_gap2(point, unit.position))
    if away > 0:
        unit.facing_x, unit.facing_y = (point.x - unit.position.x) / away, (point.y - unit.position.y) / away


def drive_to(unit: Unit, point: Vector) -> bool:
    """Makes a point the goal for this tick, and says whether there is still some way to go."""
    unit.goal_x, unit.goal_y = point.x, point.y
    return ground_gap2(point, unit.position) > square(ARRIVAL_DISTANCE)


def line_up(world: World, unit: Unit, drives: bool) -> None:
    """Tells the moving stages what a unit has decided."""
    near_bounds = is_near_bounds(world, unit)
    if near_bounds:
        world.near_bounds = True
    if drives and not unit.falling:
        add(world.driving, unit.uid)
        return
    if not unit.falling:
        unit.velocity = Vector(ZERO, ZERO, unit.velocity.z)
    if unit.falling or near_bounds:
        add(world.resting, unit.uid)


def _steer(unit: Unit) -> None:
    """Friction turns the velocity towards the goal, and acceleration makes up what it then lacks."""
    x, y, vx, vy = unit.goal_x - unit.position.x, unit.goal_y - unit.position.y, unit.velocity.x, unit.velocity.y
    away, speed = math.sqrt(x * x + y * y), math.sqrt(vx * vx + vy * vy)
    x, y = x / away, y / away
    vx, vy = vx + unit.swing * (speed * x - vx), vy + unit.swing * (speed * y - vy)
    short_x, short_y, budget = unit.speed * x - vx, unit.speed * y - vy, unit.acceleration * TICK
    shortfall = math.sqrt(short_x * short_x + short_y * short_y)
    share = budget / shortfall if shortfall > budget else ONE
    vx, vy = vx + share * short_x, vy + share * short_y
    speed, top = math.sqrt(vx * vx + vy * vy), min(unit.speed, away / TICK)  # a fast unit must not jump its goal
    share = top / speed if speed > top else ONE
    unit.next_vx, unit.next_vy = vx * share, vy * share


def _takes_turns(world: World, block: int) -> int:
    """Those who could touch a body. A death at a wall depends on who has moved before, so then it is everyone."""
    return EVERYONE if world.near_bounds else world.crowded[block]


def drive_freely(world: World) -> None:
    """All drivers steer, and those that need not wait for their turn move."""
    for block in range(len(world.driving)):
        drivers = world.driving[block] & own_bits()
        if drivers:
            free = drivers & ~_takes_turns(world, block)
            for uid in across(block, drivers):
                unit = world.units[uid]
                _steer(unit)
                if is_among(free, uid):
                    _arrive(unit, _next_place(unit), unit.next_vx, unit.next_vy)


def _next_place(unit: Unit) -> Vector:
    return Vector(unit.position.x + unit.next_vx * TICK, unit.position.y + unit.next_vy * TICK, unit.position.z)


def _arrive(unit: Unit, place: Vector, vx: float, vy: float) -> None:
    unit.position, unit.velocity = place, Vector(vx, vy, unit.velocity.z)


def _slide_off_bodies(world: World, unit: Unit, place: Vector) -> tuple[Vector, bool]:
    """Moves a place out of the neighbours' bodies, and says whether the unit would have pressed into one."""
    blocked = False
    for uid in neighbours_of(world, unit):
        other = world.units[uid]
        centre, wanted2 = other.position, ground_gap2(place, other.position)
        if wanted2 >= square(unit.radius + world.rules.largest_radius):
            continue
        contact, rise = unit.radius + other.radius, gap_beyond(place.z, centre.z, unit.stem + other.stem)
        if (
            wanted2 + square(rise) < square(contact - _CONTACT_SLACK)
            and other.alive
            and other.solid
            and not other.docked
        ):
            # Bodies that overlap already, as after one fell on the other, may part but not close in.
            allowed2 = min(square(contact) - square(rise), ground_gap2(unit.position, centre))
            if wanted2 < allowed2:
                stretch, blocked = math.sqrt(allowed2 / wanted2), True
                x, y = centre.x + (place.x - centre.x) * stretch, centre.y + (place.y - centre.y) * stretch
                place = Vector(x, y, place.z) if wanted2 else unit.position
    return place, blocked


def _is_pushed_into_obstacle(world: World, unit: Unit, place: Vector) -> bool:
    """Sliding off a body may take a unit farther than its stride."""
    route = world.routes[unit.uid]
    route.clearance -= math.sqrt(ground_gap2(place, _next_place(unit)))
    return route.clearance <= 0 and not can_go(world, unit, place)


def _roll(world: World, unit: Unit) -> None:
    vx, vy, place, bumped = unit.next_vx, unit.next_vy, _next_place(unit), False
    if world.terrain.stops_driving and world.routes[unit.uid].clearance <= 0:
        place, bumped = slide_off_obstacles(world, unit, place)
    place, blocked = _slide_off_bodies(world, unit, place)
    if blocked:
        place, wedged = _slide_off_bodies(world, unit, place)
        if world.terrain.stops_driving and not wedged:
            wedged = _is_pushed_into_obstacle(world, unit, place)
        if wedged or not world.rules.bodies_slide:
            place = unit.position
    if blocked | bumped:
        vx, vy = (place.x - unit.position.x) / TICK, (place.y - unit.position.y) / TICK
    _arrive(unit, place, vx, vy)
    check_walls(world, unit)


def _fall(world: World, unit: Unit) -> None:
    lowest, vz = world.rules.ground + unit.radius + unit.stem, unit.velocity.z - world.rules.gravity * TICK
    z = unit.position.z + vz * TICK
    if z <= lowest:
        z, vz, unit.falling = lowest, ZERO, False
    set_height(unit, z, vz)


def set_height(unit: Unit, z: float, vz: float) -> None:
    unit.position = Vector(unit.position.x, unit.position.y, z)
    unit.velocity = Vector(unit.velocity.x, unit.velocity.y, vz)


def move_in_turn(world: World, tick: int) -> None:
    """Whoever drives first has the right of way, so their order is reversed on every other tick."""
    for uid in members(world.resting):
        if world.units[uid].falling:
            _fall(world, world.units[uid])
        check_walls(world, world.units[uid])
    num_blocks, rising = len(world.driving), tick & 1
    for turn in range(num_blocks):
        block = turn if rising else num_blocks - 1 - turn
        waiting = world.driving[block] & _takes_turns(world, block)
        while waiting:
            place = highest(waiting & -waiting if rising else waiting)
            waiting ^= 1 << place
            _roll(world, world.units[BLOCK * block + place])
        world.driving[block] = world.resting[block] = 0
    world.near_bounds = False


def glide(world: World, unit: Unit) -> None:
    """Moves a body that nothing blocks but the floor and obstacles."""
    place, lowest = unit.position + unit.velocity * TICK, world.rules.ground + unit.radius
    if world.terrain.stops_driving:
        place, bumped = slide_off_obstacles(world, unit, place)
        unit.velocity = (place - unit.position) * (ONE / TICK) if bumped else unit.velocity
    unit.position = place
    if unit.position.z < lowest:
        set_height(unit, lowest, ZERO)
    check_walls(world, unit)
