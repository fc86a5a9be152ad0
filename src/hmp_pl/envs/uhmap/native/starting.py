"""Begins an episode in a world, as its `start` says."""

import math

from hmp_pl.compiler.language import Vector, add, leads, meet, own, rare, shared_out
from hmp_pl.compiler.maths import ORIGIN, cos, sin
from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.native.added_rules import start_added_rules
from hmp_pl.envs.uhmap.native.barriers import put_down
from hmp_pl.envs.uhmap.native.families import obey, start_others
from hmp_pl.envs.uhmap.native.families.combat import start_controller
from hmp_pl.envs.uhmap.native.perception import take_survey
from hmp_pl.envs.uhmap.native.props import start_props
from hmp_pl.envs.uhmap.native.reporting import report_objects, report_units
from hmp_pl.envs.uhmap.native.state import Approach, Unit, World
from hmp_pl.envs.uhmap.units.commands import NOBODY


def _start_unit(world: World, unit: Unit) -> None:
    start, uid = world.start, unit.uid
    place, yaw = start.position[uid], start.yaw[uid] * math.pi / 180
    unit.alive, unit.falling = start.hp[uid] > 0, not unit.flies
    unit.hp = unit.max_hp = unit.own_hp if unit.own_hp else start.hp[uid]
    unit.position, unit.facing_x, unit.facing_y = Vector(place[0], place[1], place[2]), cos(yaw), sin(yaw)
    unit.velocity = unit.destination = ORIGIN
    unit.docked = unit.caught = unit.has_goal = False
    unit.inherited_dodge = unit.pitch = unit.roll = unit.culprit = 0
    if world.terrain.count:
        route = world.routes[uid]
        route.detours, route.approach, route.ticks_to_check, route.drift = False, Approach.OPEN, 0, 0
        route.jams[0] = route.jams[1] = NOBODY
        put_down(world, unit)  # a curriculum's smaller lines may stand where the task's own do not
    start_controller(unit)
    for block in range(len(world.living)):
        world.seen[uid][block] = 0


@rare
def start_episode(world: World) -> None:
    report = world.report
    for uid in shared_out(world.rules.num_units):
        _start_unit(world, world.units[uid])
    meet()
    if leads():
        world.dice, world.tick, world.num_shots = world.start.seed, 0, 0
        report.steps, report.num_events, report.end_reason, report.winner = 0, 0, EndReason.RUNNING, NOBODY
        for block in range(len(world.living)):
            world.living[block] = 0
        for uid in range(world.rules.num_units):
            if world.units[uid].alive:
                add(world.living, uid)
        start_others(world)
        start_props(world)
        start_added_rules(world)
        report_objects(world)
    meet()
    for uid in own(world.living):
        unit = world.units[uid]
        obey(world, unit, unit.initial_verb, unit.initial_argument, unit.initial_point)
    take_survey(world)
    report_units(world)
