"""Key objects that act: killing cubes, flags, and the landmarks that an air unit can hack."""

import math

from hmp_pl.compiler.language import Vector, f32, members, rare
from hmp_pl.compiler.maths import ZERO, cos, gap_beyond, ground_gap2, sin, square
from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.levels import Prop
from hmp_pl.envs.uhmap.native.bodies import body_within, is_alive, roll_dice
from hmp_pl.envs.uhmap.native.damage import destroy, end_episode
from hmp_pl.envs.uhmap.native.state import TOUR_POINTS, Item, World
from hmp_pl.envs.uhmap.units.commands import NOBODY

_CUBE_HALF_SIDE, _TOUR_RADIUS, _LEG_TICKS = f32(500), f32(5000), 256  # 10 s
_FLAG_REACH = f32(500)
_HACK_DISTANCE, _HACK_TICKS = f32(1000), 128  # 5 s


def start_props(world: World) -> None:
    for index in range(len(world.items)):
        item = world.items[index]
        item.position, item.holder, item.holder_team, item.ticks_visited = item.home, NOBODY, NOBODY, 0
        for stop in range(TOUR_POINTS if item.kind == Prop.CUBE else 0):
            item.tour[stop] = 2 * math.pi * roll_dice(world)


def _tour_stop(cube: Item, stop: int) -> Vector:
    if stop == 0:
        return cube.home
    return cube.home + Vector(cos(cube.tour[stop - 1]), sin(cube.tour[stop - 1]), ZERO) * _TOUR_RADIUS


def _run_cube(world: World, cube: Item, tick: int) -> None:
    whole = TOUR_POINTS * _LEG_TICKS
    ticks = min(tick % (2 * whole), -tick % (2 * whole))  # out, and back the same way
    leg = min(ticks // _LEG_TICKS, TOUR_POINTS - 1)
    start = _tour_stop(cube, leg)
    centre = start + (_tour_stop(cube, leg + 1) - start) * f32(ticks / _LEG_TICKS - leg)
    cube.position = centre = Vector(centre.x, centre.y, world.rules.cube_height)
    for uid in members(world.living):
        unit = world.units[uid]
        x = gap_beyond(unit.position.x, centre.x, _CUBE_HALF_SIDE)
        y = gap_beyond(unit.position.y, centre.y, _CUBE_HALF_SIDE)
        z = gap_beyond(unit.position.z, centre.z, _CUBE_HALF_SIDE + unit.stem)
        if x * x + y * y + z * z <= square(unit.radius) and unit.alive and not unit.docked:
            destroy(world, unit)


def _run_flag(world: World, flag: Item) -> None:
    for uid in members(world.living):
        unit = world.units[uid]
        if body_within(flag.position, unit, _FLAG_REACH) and not unit.docked and unit.team < world.rules.num_teams:
            flag.holder = uid
    if is_alive(world, flag.holder):
        flag.position, flag.holder_team = world.units[flag.holder].position, world.units[flag.holder].team
    elif not world.rules.flag_outlives_holder:
        flag.holder = flag.holder_team = NOBODY


def _run_landmark(world: World, landmark: Item) -> None:
    visited = False
    for uid in members(world.living):
        unit = world.units[uid]
        can_hack = unit.flies and unit.team < world.rules.num_teams
        visited |= can_hack and ground_gap2(unit.position, landmark.position) <= square(_HACK_DISTANCE)
    landmark.ticks_visited = min(landmark.ticks_visited, _HACK_TICKS) + 1 if visited else 0
    if landmark.ticks_visited >= _HACK_TICKS:
        end_episode(world, EndReason.LANDMARK_HACKED, 0)


@rare
def run_props(world: World, tick: int) -> None:
    for index in range(len(world.items)):
        item = world.items[index]
        if item.kind == Prop.CUBE:
            _run_cube(world, item, tick)
        elif item.kind == Prop.FLAG:
            _run_flag(world, item)
        elif item.kind == Prop.LANDMARK:
            _run_landmark(world, item)
