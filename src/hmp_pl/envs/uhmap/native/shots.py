"""Missiles and laser beams, from their launch to their end."""

import math

from hmp_pl.compiler.language import BLOCK, Bits, Vector, across, across_part, among, bit_if, f32, rare, shared_out, u32
from hmp_pl.compiler.maths import ONE, ORIGIN, ZERO, clamp, dot, gap2, ground_gap2, length, square
from hmp_pl.envs.uhmap.native.bodies import axis_gap2, body_within
from hmp_pl.envs.uhmap.native.damage import hit
from hmp_pl.envs.uhmap.native.guns import within_reach
from hmp_pl.envs.uhmap.native.state import TICK, Shot, Unit, World
from hmp_pl.envs.uhmap.terrain.shapes import is_covered
from hmp_pl.envs.uhmap.units.classes import Weapon

MISSILE_SPEED = f32(1800)
_HOMING_DELAY = f32(0.1)
_THRUST, _THRUST_FADE = f32(14_000), f32(450)
_STEERING, _FULL_STEERING_ANGLE = f32(70_000), f32(0.17453293)  # 10 degrees
_ON_COURSE = f32(1e-3)
_HALF_BLOCK = BLOCK // 2
_MARGIN = f32(1)  # cm, which is more than any rounding


def _is_beam(world: World, shot: Shot) -> bool:
    return world.units[shot.shooter].weapon == Weapon.LASER


def _find_target(world: World, missile: Shot) -> None:
    target = world.units[missile.target]
    homes = (f32(missile.age) * TICK >= _HOMING_DELAY) & target.alive
    missile.to_target = target.position - missile.position if homes else ORIGIN
    missile.mass = world.units[missile.shooter].missile_mass


def _guide(missile: Shot) -> None:
    """One tick of thrust and homing."""
    velocity, way = missile.velocity, missile.to_target
    speed = length(velocity)
    thrust = _THRUST * clamp((MISSILE_SPEED - speed) / _THRUST_FADE, -ONE, ONE) / speed
    # The wanted velocity is the present one plus top speed towards the target. These are its parts, up to a factor.
    time_along = dot(way, velocity) / square(speed)
    sideways = way - velocity * time_along
    aside, ahead = length(sideways), speed * (length(way) / MISSILE_SPEED + time_along)
    # The series for the angle is good to 0.001 degrees where it counts.
    tangent = aside / ahead
    share = tangent * (1 - square(tangent) / 3 + square(square(tangent)) / 5) / _FULL_STEERING_ANGLE
    share = share if (aside < 0.2 * ahead) & (share < 1) else 1.0
    steering = sideways * (f32(_STEERING * share) / aside)
    velocity += (velocity * thrust + (ORIGIN if aside < _ON_COURSE else steering)) * (TICK / missile.mass)
    slowing = MISSILE_SPEED / length(velocity)
    missile.next_velocity = velocity * (slowing if dot(velocity, velocity) > square(MISSILE_SPEED) else ONE)


def _enemies_near(world: World, shooter: Unit, block: int, place: Vector, reach: float) -> Bits:
    """The living of a block whose bodies may be within reach, whatever their height."""
    enemies, near = world.rules.enemies[shooter.team][block] & world.living[block], u32(0)
    if enemies:
        for uid in across(block, enemies):
            enemy = world.units[uid]
            near = u32(near | bit_if(ground_gap2(place, enemy.position) < square(reach + _MARGIN + enemy.radius), uid))
    return near & enemies


def _touches(world: World, place: Vector, radius: float, enemy: Unit) -> bool:
    if world.rules.is_mixed:
        return not enemy.docked and body_within(place, enemy, radius)
    return math.sqrt(gap2(place, enemy.position)) - enemy.radius <= radius


def _look_ahead(world: World, missile: Shot) -> None:
    shooter, place = world.units[missile.shooter], missile.position + missile.next_velocity * TICK
    bursts = (missile.age + 1 >= shooter.missile_ticks) | (place.z <= world.rules.ground)
    for block in range(len(world.living)):
        for uid in among(block, _enemies_near(world, shooter, block, place, shooter.missile_radius)):
            bursts |= _touches(world, place, shooter.missile_radius, world.units[uid])
    missile.bursts = bursts


def plan_flights(world: World) -> None:
    """This changes nothing but the plans, so all missiles can do it at once."""
    for block in range((world.num_shots + BLOCK - 1) // BLOCK):
        first, missiles = BLOCK * block, 0
        count = min(world.num_shots - first, BLOCK)
        for place in shared_out(count):
            _find_target(world, world.shots[first + place])
            missiles |= bit_if(not _is_beam(world, world.shots[first + place]), place)
        if missiles >> _HALF_BLOCK:
            for index in across(block, missiles):
                _guide(world.shots[index])
        elif missiles:
            for index in across_part(block, missiles, _HALF_BLOCK):
                _guide(world.shots[index])
        for index in among(block, missiles):
            _look_ahead(world, world.shots[index])


@rare
def _plan_again(world: World, missile: Shot) -> None:
    _find_target(world, missile)
    _guide(missile)
    _look_ahead(world, missile)


@rare
def _explode(world: World, missile: Shot) -> None:
    shooter = world.units[missile.shooter]
    for block in range(len(world.living)):
        for uid in among(block, _enemies_near(world, shooter, block, missile.position, shooter.blast_radius)):
            enemy = world.units[uid]
            reach = shooter.blast_radius + (enemy.radius if world.rules.blast_reaches_bodies else ZERO)
            is_in_blast = enemy.alive and axis_gap2(missile.position, enemy) <= square(reach)
            if is_in_blast and not is_covered(world.terrain, missile.position, enemy.position):
                hit(world, shooter, enemy, shooter.damage)


def _fly(world: World, missile: Shot) -> bool:
    """One tick of a missile, and whether it flies on."""
    missile.velocity = missile.next_velocity
    place = missile.position + missile.velocity * TICK
    if is_covered(world.terrain, missile.position, place):
        place, missile.bursts = missile.position, True
    missile.position = place
    missile.age += 1
    if missile.bursts:
        _explode(world, missile)
    return not missile.bursts


def _burn(world: World, beam: Shot) -> bool:
    """One tick of a beam, and whether it burns on."""
    shooter, target = world.units[beam.shooter], world.units[beam.target]
    if not (shooter.alive and target.alive) or (beam.age % 2 == 0 and not within_reach(shooter, target)):
        return False
    if is_covered(world.terrain, shooter.position, target.position):
        return False
    hit(world, shooter, target, shooter.damage * TICK)
    beam.age += 1
    return beam.age < world.rules.beam_hits


def advance_shots(world: World) -> None:
    """The oldest goes first. A death may spoil the plans of the missiles that follow."""
    num_deaths, num_kept = world.num_deaths, 0
    for index in range(world.num_shots):
        shot = world.shots[index]
        if _is_beam(world, shot):
            goes_on = _burn(world, shot)
        else:
            if world.num_deaths != num_deaths:
                _plan_again(world, shot)
            goes_on = _fly(world, shot)
        if goes_on and num_kept != index:
            kept = world.shots[num_kept]
            kept.shooter, kept.target, kept.age = shot.shooter, shot.target, shot.age
            kept.position, kept.velocity = shot.position, shot.velocity
        num_kept += goes_on
    world.num_shots = num_kept
