"""Aiming and firing."""

from hmp_pl.compiler.language import Vector, f32, members
from hmp_pl.compiler.maths import gap2, square
from hmp_pl.envs.uhmap.native.bodies import is_alive
from hmp_pl.envs.uhmap.native.state import Unit, World
from hmp_pl.envs.uhmap.terrain.shapes import is_covered
from hmp_pl.envs.uhmap.units.classes import Weapon
from hmp_pl.envs.uhmap.units.commands import NOBODY

_LAUNCH_AHEAD, _LAUNCH_ABOVE = f32(133.3), f32(200)  # times the shooter's scale
_LAUNCH_SPEED, _LAUNCH_CLIMB = f32(600), f32(0.1)
_HOLDING_TICKS = 6


def within_reach(shooter: Unit, target: Unit) -> bool:
    return gap2(shooter.position, target.position) < square(shooter.reach)


def _can_lock(world: World, unit: Unit, uid: int) -> bool:
    return is_alive(world, uid) and within_reach(unit, world.units[uid])


def aim_gun(world: World, unit: Unit, candidate: int) -> None:
    """Keeps the lock while it is good, and else takes the candidate. With no fire threat there is no lock."""
    if not unit.fire_threat:
        unit.lock = NOBODY
    elif not _can_lock(world, unit, unit.lock):
        unit.lock = candidate if _can_lock(world, unit, candidate) else NOBODY


def cool_gun(unit: Unit) -> bool:
    """Lets a tick pass, and says whether the gun fires."""
    unit.cooldown = max(unit.cooldown - 1, 0)
    return (unit.lock != NOBODY) & (unit.cooldown == 0) and unit.weapon != Weapon.NONE


def launch(world: World, unit: Unit) -> None:
    """A gun whose target is behind cover holds its fire for a moment, and lets go of it."""
    if is_covered(world.terrain, unit.position, world.units[unit.lock].position):
        unit.lock, unit.cooldown = NOBODY, min(_HOLDING_TICKS, unit.cooldown_ticks - 1)
        return
    if world.num_shots == world.max_shots:  # only with timers from a damaged file
        return
    shot, ahead = world.shots[world.num_shots], _LAUNCH_AHEAD * unit.scale
    world.num_shots += 1
    unit.cooldown = unit.cooldown_ticks
    shot.shooter, shot.target, shot.age = unit.uid, unit.lock, 0
    shot.position = unit.position + Vector(ahead * unit.facing_x, ahead * unit.facing_y, _LAUNCH_ABOVE * unit.scale)
    if is_covered(world.terrain, unit.position, shot.position):
        shot.position = unit.position
    shot.velocity = Vector(unit.facing_x, unit.facing_y, _LAUNCH_CLIMB) * _LAUNCH_SPEED


def run_turret(world: World, unit: Unit) -> None:
    """Towers, tanks and armed flyers need no order: they fire at the nearest enemy that they have seen."""
    unit.lock, least = NOBODY, square(unit.reach)
    if unit.cooldown <= 1:
        for uid in members(world.seen[unit.uid]):
            enemy = world.units[uid]
            away2 = gap2(unit.position, enemy.position)
            if enemy.alive and away2 < least and not is_covered(world.terrain, unit.position, enemy.position):
                unit.lock, least = uid, away2
    if cool_gun(unit):
        launch(world, unit)
