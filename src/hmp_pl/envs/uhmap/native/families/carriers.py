"""The drones that ride on carriers. Once they are free, they are plain combat units, as a carrier always is."""

from hmp_pl.compiler.language import Vector, f32
from hmp_pl.compiler.maths import ORIGIN
from hmp_pl.envs.uhmap.native.barriers import put_down
from hmp_pl.envs.uhmap.native.families.combat import idle_here
from hmp_pl.envs.uhmap.native.state import Unit, World

_BERTH_RADIUS = f32(300)


def ride(world: World, unit: Unit) -> None:
    """The berths lie on an upright ring across the carrier's heading."""
    carrier = world.units[unit.carrier]
    outwards = Vector(-carrier.facing_y * unit.berth_aside, carrier.facing_x * unit.berth_aside, unit.berth_above)
    unit.position, unit.velocity = carrier.position + outwards * _BERTH_RADIUS, carrier.velocity
    unit.facing_x, unit.facing_y = carrier.facing_x, carrier.facing_y


def detach(world: World, unit: Unit) -> None:
    if unit.docked:
        unit.docked, unit.velocity, unit.falling, unit.cooldown = False, ORIGIN, True, 0
        put_down(world, unit)
        idle_here(world, unit)
