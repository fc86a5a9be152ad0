"""Hands each unit to its family. A world of plain combat units needs only `obey` and `decide`."""

from hmp_pl.compiler.language import Vector, add, members, own, rare
from hmp_pl.envs.uhmap.native.families.balls import drop_ball
from hmp_pl.envs.uhmap.native.families.carriers import detach, ride
from hmp_pl.envs.uhmap.native.families.combat import order_combat_unit, run_controller
from hmp_pl.envs.uhmap.native.families.flyers import fly_on, order_flyer
from hmp_pl.envs.uhmap.native.families.games import catch_prey, check_hull, guard_landmark, run_defender
from hmp_pl.envs.uhmap.native.families.movers import hover, order_mover, steer_mover
from hmp_pl.envs.uhmap.native.families.planes import check_airspace, fly_plane, order_plane, start_plane
from hmp_pl.envs.uhmap.native.guns import cool_gun, launch, run_turret
from hmp_pl.envs.uhmap.native.movement import glide, line_up
from hmp_pl.envs.uhmap.native.routes import next_stop
from hmp_pl.envs.uhmap.native.state import Unit, World
from hmp_pl.envs.uhmap.units.classes import Family, Role
from hmp_pl.envs.uhmap.units.commands import NOBODY, Verb


@rare
def obey(world: World, unit: Unit, verb: int, argument: int, point: Vector) -> None:
    """An order that is not for the unit's family changes nothing."""
    family = unit.family
    if family == Family.CARRIER and verb == Verb.DETACH:
        detach(world, unit)
    elif family == Family.COMBAT or family == Family.CARRIER:
        order_combat_unit(world, unit, verb, argument, point)
    elif family == Family.MOVER:
        order_mover(unit, verb, point)
    elif family == Family.FLYER:
        order_flyer(unit, verb, point)
    elif family == Family.PLANE:
        order_plane(unit, verb, argument, point.x)


def decide(world: World) -> None:
    """Everyone decides before anyone moves or is hit, so no UID acts on fresher positions than another."""
    is_mixed = world.rules.is_mixed
    for uid in own(world.living):
        unit = world.units[uid]
        if not is_mixed or unit.family == Family.COMBAT or (unit.family == Family.CARRIER and not unit.docked):
            line_up(world, unit, run_controller(world, unit))
            if cool_gun(unit):
                add(world.firing, uid)
        elif unit.family == Family.MOVER:
            drives = steer_mover(unit)
            if not unit.flies:
                line_up(world, unit, drives)


def fire(world: World) -> None:
    for uid in members(world.firing):
        launch(world, world.units[uid])
    for block in range(len(world.firing)):
        world.firing[block] = 0
    if world.rules.is_mixed:
        _fire_others(world)


@rare
def _fire_others(world: World) -> None:
    for uid in members(world.living):
        unit = world.units[uid]
        if unit.role == Role.TURRET:
            run_turret(world, unit)
        elif unit.role == Role.DEFENDER:
            run_defender(world, unit)


def start_others(world: World) -> None:
    for uid in range(world.rules.num_units):
        unit = world.units[uid]
        if unit.carrier != NOBODY:
            unit.docked = True
            ride(world, unit)
        elif unit.family == Family.PLANE:
            start_plane(unit)


def _fly(world: World, unit: Unit) -> None:
    """An aircraft with a goal goes round the obstacles that reach up to it."""
    is_routed = world.terrain.stops_driving != 0 and unit.has_goal
    goal = next_stop(world, unit, unit.destination) if is_routed else unit.destination
    if unit.family == Family.MOVER:
        hover(unit, goal)
    elif unit.family == Family.FLYER:
        fly_on(unit, goal)
    else:
        fly_plane(unit)
    glide(world, unit)


@rare
def move_others(world: World) -> None:
    """Those that do not drive on the ground."""
    for uid in members(world.living):
        unit = world.units[uid]
        if unit.docked:
            ride(world, unit)
        elif unit.flies and (unit.family == Family.MOVER or unit.family == Family.FLYER or unit.family == Family.PLANE):
            _fly(world, unit)
        elif unit.family == Family.BALL:
            drop_ball(world, unit)


@rare
def settle_encounters(world: World) -> None:
    """What follows from where everyone now is."""
    for uid in members(world.living):
        unit = world.units[uid]
        if not unit.alive:  # since the walk began
            continue
        if unit.role == Role.PREDATOR:
            catch_prey(world, unit)
        elif unit.role == Role.LANDMARK:
            guard_landmark(world, unit)
        elif unit.role == Role.SHIP:
            check_hull(world, unit)
        elif unit.family == Family.PLANE:
            check_airspace(world, unit)
