"""How a unit gets at an enemy when obstacles stand between them."""

from hmp_pl.compiler.language import Vector, f32, rare
from hmp_pl.compiler.maths import ZERO, gap2, square
from hmp_pl.envs.uhmap.native.barriers import can_go
from hmp_pl.envs.uhmap.native.state import Approach, Unit, World
from hmp_pl.envs.uhmap.terrain.shapes import in_the_way
from hmp_pl.envs.uhmap.units.commands import NOBODY

_TICKS_PER_CHECK = 12
_IN_RANGE = f32(0.99)  # of the fire range


@rare
def _reconsider(world: World, unit: Unit, enemy: Unit, approach: int) -> int:
    """One that has come round does not back off to its usual distance, which might lose it the line again."""
    terrain, place = world.terrain, enemy.position
    if in_the_way(terrain, terrain.stops_shots | terrain.stops_sight, unit.position, place, ZERO) != NOBODY:
        return Approach.FLANKING
    if gap2(unit.position, place) <= square(_IN_RANGE * unit.fire_range):
        return Approach.OPEN if approach == Approach.OPEN else Approach.HOLDING
    return Approach.OPEN if can_go(world, unit, Vector(place.x, place.y, unit.position.z)) else Approach.FLANKING


def choose_approach(world: World, unit: Unit, enemy: Unit) -> int:
    route = world.routes[unit.uid]
    route.ticks_to_check -= 1
    if route.ticks_to_check <= 0:
        route.ticks_to_check, route.approach = _TICKS_PER_CHECK, _reconsider(world, unit, enemy, route.approach)
    return route.approach
