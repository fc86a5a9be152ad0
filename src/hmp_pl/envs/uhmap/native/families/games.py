"""The games that simple movers play: catching, intercepting and ramming."""

from hmp_pl.compiler.language import Vector, f32, members
from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.native.bodies import body_within, neighbours_of, roll_dice
from hmp_pl.envs.uhmap.native.damage import announce, destroy, end_episode
from hmp_pl.envs.uhmap.native.guns import cool_gun, launch
from hmp_pl.envs.uhmap.native.state import Unit, World
from hmp_pl.envs.uhmap.terrain.shapes import is_covered
from hmp_pl.envs.uhmap.units.classes import Role
from hmp_pl.envs.uhmap.units.commands import NOBODY
from hmp_pl.envs.uhmap.world import Event

_RAID_DISTANCE = f32(100)  # from an attacker's centre to a landmark's body
_LAST_SHIPS = 2


def _reaches(world: World, point: Vector, unit: Unit, reach: float) -> bool:
    return body_within(point, unit, reach) and not is_covered(world.terrain, point, unit.position)


def catch_prey(world: World, predator: Unit) -> None:
    any_caught = any_free = False
    for uid in members(world.living):
        prey = world.units[uid]
        if prey.role == Role.PREY:
            if not prey.caught and _reaches(world, predator.position, prey, predator.catch_range):
                prey.caught, prey.culprit = True, predator.uid
                announce(world, Event.CAUGHT, uid)
            any_caught, any_free = any_caught or prey.caught, any_free or not prey.caught
    if any_caught and not any_free:
        end_episode(world, EndReason.PREY_CAUGHT, predator.team)


def run_defender(world: World, defender: Unit) -> None:
    """Starts a beam at one of the attackers in range, each as likely as another."""
    defender.lock, count = NOBODY, 0
    for uid in members(world.rules.enemies[defender.team]):
        enemy = world.units[uid]
        if enemy.role == Role.ATTACKER and _reaches(world, defender.position, enemy, defender.fire_range):
            count += 1
            if roll_dice(world) * count < 1:
                defender.lock = uid
    if cool_gun(defender):
        launch(world, defender)


def guard_landmark(world: World, landmark: Unit) -> None:
    for uid in members(world.living):
        unit = world.units[uid]
        if unit.role == Role.ATTACKER and _reaches(world, unit.position, landmark, _RAID_DISTANCE):
            destroy(world, landmark)
            end_episode(world, EndReason.LANDMARK_DESTROYED, unit.team)


def _sink(world: World, ship: Unit, event: int, culprit: Unit) -> None:
    ship.culprit, afloat = culprit.uid, 0
    announce(world, event, ship.uid)
    destroy(world, ship)
    for uid in members(world.living):
        afloat += world.units[uid].role == Role.SHIP
    if afloat <= _LAST_SHIPS:
        end_episode(world, EndReason.FEW_SHIPS, culprit.team if event == Event.IMPACT else NOBODY)


def check_hull(world: World, ship: Unit) -> None:
    for uid in neighbours_of(world, ship):
        other = world.units[uid]
        if body_within(ship.position, other, ship.radius):
            if other.role == Role.DROP:
                _sink(world, ship, Event.IMPACT, other)
                return
            if other.role == Role.SHIP:
                _sink(world, ship, Event.COLLISION, other)
                if world.rules.both_ships_sink:
                    _sink(world, other, Event.COLLISION, ship)
                return
