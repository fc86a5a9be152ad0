"""Planes (ActionSet3): an autopilot holds the speed, height and heading last asked for. Angles are in degrees."""

import math

from hmp_pl.compiler.language import Vector, f32
from hmp_pl.compiler.maths import atan2, clamp, cos, sin, tan
from hmp_pl.envs.uhmap.native.bodies import body_within, neighbours_of
from hmp_pl.envs.uhmap.native.damage import destroy
from hmp_pl.envs.uhmap.native.state import TICK, Unit, World
from hmp_pl.envs.uhmap.units.classes import Family
from hmp_pl.envs.uhmap.units.commands import Verb

_DEGREE, _G = f32(math.radians(1)), f32(9.8)
_FIRST_AIRSPEED, _LEAST_AIRSPEED, _TOP_AIRSPEED, _THROTTLE_NOTCH = f32(200), f32(150), f32(600), f32(25)
_LEAST_HEIGHT, _CEILING = f32(2000), f32(20_000)
_PITCH_GAIN, _MOST_PITCH, _PULL_UP, _PUSH_DOWN = f32(0.05), f32(45), f32(6), f32(3)
_ROLL_GAIN, _MOST_ROLL, _ROLL_RATE = f32(10), f32(60), f32(45)


def start_plane(plane: Unit) -> None:
    plane.airspeed = plane.wanted_airspeed = _FIRST_AIRSPEED
    plane.yaw = plane.wanted_yaw = atan2(plane.facing_y, plane.facing_x) / _DEGREE
    plane.wanted_height = plane.position.z


def order_plane(plane: Unit, verb: int, argument: int, value: float) -> None:
    if verb == Verb.THROTTLE and 0 <= argument <= 1:
        wanted = plane.airspeed + (-_THROTTLE_NOTCH if argument else _THROTTLE_NOTCH)
        plane.wanted_airspeed = clamp(wanted, _LEAST_AIRSPEED, _TOP_AIRSPEED)
    elif verb == Verb.CLIMB and math.isfinite(value):
        plane.wanted_height = clamp(value, _LEAST_HEIGHT, _CEILING)
    elif verb == Verb.TURN and -180 <= value <= 180:
        plane.wanted_yaw = value


def _shorter_way(turn: float) -> float:
    """Half a turn keeps its sign."""
    return turn - 360 if turn > 180 else turn + 360 if turn < -180 else turn


def fly_plane(plane: Unit) -> None:
    plane.airspeed += clamp(plane.wanted_airspeed - plane.airspeed, -_G * TICK, _G * TICK)
    swing = _G / plane.airspeed / _DEGREE * TICK  # degrees in this tick under a load of one g

    wanted = clamp(_ROLL_GAIN * _shorter_way(plane.wanted_yaw - plane.yaw), -_MOST_ROLL, _MOST_ROLL)
    plane.roll += clamp(wanted - plane.roll, -_ROLL_RATE * TICK, _ROLL_RATE * TICK)
    plane.yaw = _shorter_way(plane.yaw + swing * tan(plane.roll * _DEGREE))

    swing *= f32(cos(plane.roll * _DEGREE))
    wanted = clamp(_PITCH_GAIN * (plane.wanted_height - plane.position.z), -_MOST_PITCH, _MOST_PITCH)
    plane.pitch += clamp(wanted - plane.pitch, -_PUSH_DOWN * swing, _PULL_UP * swing)

    plane.facing_x, plane.facing_y = cos(plane.yaw * _DEGREE), sin(plane.yaw * _DEGREE)
    level, climb = plane.airspeed * f32(cos(plane.pitch * _DEGREE)), plane.airspeed * f32(sin(plane.pitch * _DEGREE))
    plane.velocity = Vector(level * plane.facing_x, level * plane.facing_y, climb)


def check_airspace(world: World, plane: Unit) -> None:
    for uid in neighbours_of(world, plane):
        other = world.units[uid]
        if other.family == Family.PLANE and body_within(plane.position, other, plane.radius):
            destroy(world, plane)
            destroy(world, other)
            return
