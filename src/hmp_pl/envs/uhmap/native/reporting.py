"""Writes a world's report, as a server would give it."""

import math

from hmp_pl.compiler.language import across, f32, own_bits, rare, shared_out
from hmp_pl.compiler.maths import ONE, atan2, wrapped
from hmp_pl.envs.uhmap.native.state import TICK, World

_DEGREES = f32(180 / math.pi)
_MARKER_SPIN = 45.0  # degrees a second


@rare
def report_units(world: World) -> None:
    report = world.report
    for block in range(len(world.living)):
        for uid in across(block, own_bits()):
            unit = world.units[uid]
            unit.heading = atan2(unit.facing_y, unit.facing_x) * _DEGREES
    for uid in shared_out(world.rules.num_units):
        unit = world.units[uid]
        report.alive[uid], report.position[uid], report.velocity[uid] = unit.alive, unit.position, unit.velocity
        report.hp[uid] = -ONE if unit.alive & (not unit.reports_hp) else unit.hp
        report.yaw[uid] = unit.heading if unit.alive else report.yaw[uid]


def report_objects(world: World) -> None:
    report, rules = world.report, world.rules
    for index in range(len(rules.markers)):  # their spin is never reset between episodes
        report.object_yaw[rules.markers[index]] = wrapped(world.total_steps * _MARKER_SPIN * rules.step_ticks * TICK)
    for index in range(len(world.items)):
        report.object_position[index] = world.items[index].position
    for flag in range(len(report.flag_team)):
        report.flag_team[flag] = world.items[report.flag_object[flag]].holder_team
