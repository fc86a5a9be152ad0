"""Simple movers (ActionSet4), which go straight to a point, on the ground or in the air."""

import math

from hmp_pl.compiler.language import Vector
from hmp_pl.compiler.maths import ONE, ORIGIN, gap2, length
from hmp_pl.envs.uhmap.native.families.combat import DIRECTION_LENGTH
from hmp_pl.envs.uhmap.native.movement import ARRIVAL_DISTANCE, drive_to, face
from hmp_pl.envs.uhmap.native.state import TICK, Unit
from hmp_pl.envs.uhmap.units.commands import Verb


def set_goal(unit: Unit, goal: Vector) -> None:
    if math.isfinite(gap2(goal, unit.position)):
        unit.destination, unit.has_goal = goal, True


def order_mover(unit: Unit, verb: int, point: Vector) -> None:
    if verb == Verb.HEAD:
        set_goal(unit, unit.position + point * DIRECTION_LENGTH)
    elif verb == Verb.GO:
        set_goal(unit, point)


def steer_mover(unit: Unit) -> bool:
    """Says whether it drives."""
    drives = unit.has_goal and not unit.caught and unit.speed > 0 and drive_to(unit, unit.destination)
    if drives:
        face(unit, unit.destination)
    return drives


def hover(unit: Unit, goal: Vector) -> None:
    """A flying mover steers as a car does, but in three dimensions."""
    way, velocity = goal - unit.position, unit.velocity
    away, budget = length(way), unit.acceleration * TICK
    if not unit.has_goal or not away or length(unit.destination - unit.position) <= ARRIVAL_DISTANCE:
        unit.velocity = ORIGIN
    else:
        velocity += (way * (length(velocity) / away) - velocity) * unit.swing
        shortfall = way * (unit.speed / away) - velocity
        velocity += shortfall * (budget / length(shortfall) if length(shortfall) > budget else ONE)
        top = min(unit.speed, away / TICK)
        unit.velocity = velocity * (top / length(velocity)) if length(velocity) > top else velocity
