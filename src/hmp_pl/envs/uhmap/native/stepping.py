"""The order of things in a tick, and in a step."""

from hmp_pl.compiler.language import leads, meet, own, rare
from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.native.added_rules import no_added_rules
from hmp_pl.envs.uhmap.native.barriers import free_bodies
from hmp_pl.envs.uhmap.native.damage import end_episode
from hmp_pl.envs.uhmap.native.families import decide, fire, move_others, obey, settle_encounters
from hmp_pl.envs.uhmap.native.movement import drive_freely, move_in_turn
from hmp_pl.envs.uhmap.native.perception import perceive
from hmp_pl.envs.uhmap.native.props import run_props
from hmp_pl.envs.uhmap.native.reporting import report_objects, report_units
from hmp_pl.envs.uhmap.native.routes import route_drivers
from hmp_pl.envs.uhmap.native.shots import advance_shots, plan_flights
from hmp_pl.envs.uhmap.native.state import Tally, World
from hmp_pl.envs.uhmap.native.support import heal, heal_in_turn
from hmp_pl.envs.uhmap.units.commands import NOBODY, Verb

_NUM_TALLIES = len(Tally)


def run_tick(world: World, tick: int) -> None:
    perceive(world, tick)
    decide(world)
    meet()
    if leads():
        fire(world)
        if world.terrain.stops_driving:
            route_drivers(world, tick)
    meet()
    drive_freely(world)
    meet()
    if leads():
        move_in_turn(world, tick)
        if world.rules.is_mixed:
            move_others(world)
            settle_encounters(world)
        if world.any_put_down:
            free_bodies(world)
        if len(world.items):
            run_props(world, tick)
    meet()
    plan_flights(world)
    meet()
    if leads():
        advance_shots(world)
        if world.rules.keeps_tallies:
            heal_in_turn(world)
    meet()
    if not world.rules.keeps_tallies:
        heal(world)
    no_added_rules(world, tick)


def _hand_over_orders(world: World) -> None:
    orders = world.orders
    for uid in own(world.living):
        unit, verb = world.units[uid], orders.verb[uid]
        if verb == Verb.DETACH or not (world.rules.is_mixed and unit.docked):
            obey(world, unit, verb, orders.argument[uid], orders.point[uid])


@rare
def advance(world: World) -> None:
    """The server replies before its orders act, so a step is the last orders' ticks and then the new orders."""
    rules, report, last_tick = world.rules, world.report, world.tick
    if leads():
        report.num_events = 0
        world.total_steps += 1
        for tally in range(_NUM_TALLIES if rules.keeps_tallies else 0):
            for uid in range(rules.num_units):
                world.tallies[tally][uid] = 0
    if not world.paused:
        for tick in range(last_tick + 1, last_tick + 1 + rules.step_ticks):
            run_tick(world, tick)
        report_units(world)  # first, because an order that cancels a move would show in the velocity a step early
        _hand_over_orders(world)
        if leads():
            world.tick += rules.step_ticks
            report.steps += 1
            if report.steps >= rules.max_steps:
                end_episode(world, EndReason.TIME_UP, NOBODY)
    if leads():
        report_objects(world)
