"""Questions about units that every stage asks."""

from collections.abc import Iterable

from hmp_pl.compiler.language import Double, Vector, down
from hmp_pl.compiler.maths import gap_beyond, ground_gap2, moved_on, square, uniform
from hmp_pl.envs.uhmap.native.state import Unit, World
from hmp_pl.envs.uhmap.units.commands import NOBODY


def is_alive(world: World, uid: int) -> bool:
    return uid != NOBODY and world.units[uid].alive


def neighbours_of(world: World, unit: Unit) -> Iterable[int]:
    return down(world.neighbours, unit.uid, unit.near_blocks)


def axis_gap2(point: Vector, unit: Unit) -> float:
    """To a sphere's centre, or to the axis of a capsule."""
    return ground_gap2(point, unit.position) + square(gap_beyond(point.z, unit.position.z, unit.stem))


def body_within(point: Vector, unit: Unit, reach: float) -> bool:
    return unit.alive and axis_gap2(point, unit) <= square(reach + unit.radius)


def roll_dice(world: World) -> Double:
    """Only the leading lane may."""
    number, world.dice = uniform(world.dice, 0), moved_on(world.dice)
    return number
