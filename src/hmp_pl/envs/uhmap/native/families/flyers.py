"""Momentum flyers (ActionSet1): they never stop, and turn only as fast as a sideways force lets them."""

import math

from hmp_pl.compiler.language import Vector, f32
from hmp_pl.compiler.maths import ONE, ZERO, atan2, clamp, dot, length
from hmp_pl.envs.uhmap.native.families.movers import order_mover, set_goal
from hmp_pl.envs.uhmap.native.movement import face
from hmp_pl.envs.uhmap.native.perception import nose
from hmp_pl.envs.uhmap.native.state import TICK, Unit
from hmp_pl.envs.uhmap.units.commands import Verb

_CRUISE_LENGTH = f32(1000)
_THRUST, _THRUST_FADE = f32(100_000), f32(125)
_STEERING, _FULL_STEERING_ANGLE = f32(234_304), f32(math.radians(20))


def order_flyer(unit: Unit, verb: int, point: Vector) -> None:
    if verb == Verb.CRUISE:
        goal = unit.position + point * _CRUISE_LENGTH
        set_goal(unit, Vector(goal.x, goal.y, point.z))
    else:
        order_mover(unit, verb, point)


def _steering(unit: Unit, goal: Vector, ahead: Vector) -> Vector:
    way = goal - Vector(ZERO, ZERO, unit.radius) - unit.position
    along = dot(way, ahead)
    sideways = way - ahead * along
    aside = length(sideways)
    if aside < 1e-2:  # a goal dead astern is reached by turning towards greater yaw
        return Vector(-unit.facing_y, unit.facing_x, ZERO) * (_STEERING if along < 0 else ZERO)
    return sideways * (_STEERING * min(ONE, atan2(aside, along) / _FULL_STEERING_ANGLE) / aside)


def fly_on(unit: Unit, goal: Vector) -> None:
    ahead, shortfall = nose(unit), unit.speed - length(unit.velocity)
    # The two bounds keep a very light flyer from swinging ever more widely.
    impulse = min(TICK / unit.mass, unit.speed / _STEERING)
    gain = _THRUST * clamp(shortfall / _THRUST_FADE, -ONE, ONE) * impulse
    unit.velocity += ahead * clamp(gain, -abs(shortfall), abs(shortfall))
    if unit.has_goal:
        unit.velocity += _steering(unit, goal, ahead) * impulse
    face(unit, unit.position + unit.velocity)
