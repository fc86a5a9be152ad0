"""Gives a world's units the values that a curriculum has drawn for its episode."""

from enum import IntEnum

from hmp_pl.compiler.language import Array, Bits, Double, Matrix, own
from hmp_pl.envs.uhmap.native.state import Unit, World
from hmp_pl.envs.uhmap.units.classes import Role


class Varied(IntEnum):
    """The keys of a unit's settings, other than `hp`, that a curriculum may vary."""

    DAMAGE = 0
    LASER_DAMAGE = 1
    DODGE = 2
    SPEED = 3
    PERCEPTION_RANGE = 4
    GUARD_RANGE = 5
    CATCH_RANGE = 6


def _vary(world: World, unit: Unit, key: int, value: Double) -> None:
    if key == Varied.DAMAGE or key == Varied.LASER_DAMAGE:
        unit.damage = value
    elif key == Varied.DODGE:
        unit.dodge = value
    elif key == Varied.SPEED:
        world.report.max_speed[unit.uid] = value
        if unit.role != Role.DROP or world.rules.ships_drive:
            unit.speed = value
    elif key == Varied.PERCEPTION_RANGE:
        unit.perception_range = value
        if unit.role == Role.TURRET:
            unit.reach = world.rules.turret_reach * value
    elif key == Varied.GUARD_RANGE:
        unit.guard_range = value
    elif key == Varied.CATCH_RANGE:
        unit.catch_range = value


def recast(world: World, keys: Array[int], units: Matrix[Bits], values: Array[Double]) -> None:
    """Each value has a key, and a set of the units that take it."""
    for index in range(len(values)):
        for uid in own(units[index]):
            _vary(world, world.units[uid], keys[index], values[index])
