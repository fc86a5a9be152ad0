"""The combat family's controller: ActionSet2 orders, and what a unit does under them on each tick.

The rules for a tick say whether the unit drives.
"""

import math

from hmp_pl.compiler.language import Vector, f32
from hmp_pl.compiler.maths import ZERO, gap2, ground_gap2, square
from hmp_pl.envs.uhmap.native.bodies import is_alive
from hmp_pl.envs.uhmap.native.flanking import choose_approach
from hmp_pl.envs.uhmap.native.guns import aim_gun
from hmp_pl.envs.uhmap.native.movement import drive_to, face
from hmp_pl.envs.uhmap.native.perception import assess_threats
from hmp_pl.envs.uhmap.native.state import UNSET, Approach, Behaviour, Spacing, Stance, Unit, World
from hmp_pl.envs.uhmap.units.commands import DIRECTIONS, NOBODY, Verb

COMPASS = tuple(Vector(f32(x), f32(y), ZERO) for x, y in DIRECTIONS.values())
DIRECTION_LENGTH = f32(5000)
_CLOSE = f32(200)
_SETTLING_TICKS = 49
_IDLE_FOLLOW_TICKS, _PATROL_FOLLOW_TICKS = 8, 6  # 0.3 s and 0.2 s


def start_controller(unit: Unit) -> None:
    unit.state, unit.behaviour = Verb.IDLE, Behaviour.STANDING
    unit.stance, unit.spacing, unit.fight_stance = Stance.DYNAMIC_GUARD, Spacing.AS_FAR_AS_POSSIBLE, UNSET
    unit.guard_point = unit.position
    unit.target = unit.nearest = unit.lock = unit.fight_target = NOBODY
    unit.stalled = unit.adjusting = unit.guard_threat = unit.fire_threat = False
    unit.ticks_in_band = unit.guard_timer = unit.cooldown = 0
    for behaviour in range(len(unit.kept_spacing)):
        unit.kept_spacing[behaviour] = UNSET


def _begin(world: World, unit: Unit, behaviour: int) -> None:
    """A change of behaviour cancels the move under way."""
    if unit.behaviour != behaviour:
        if unit.behaviour != Behaviour.STANDING:  # a new order passes through STANDING, and must cost speed only once
            kept = world.rules.speed_kept_on_restart
            unit.velocity = Vector(unit.velocity.x * kept, unit.velocity.y * kept, unit.velocity.z)
        unit.behaviour, unit.adjusting = behaviour, False


def _interrupt(world: World, unit: Unit, state: int) -> None:
    unit.state, unit.lock, unit.fight_stance = state, NOBODY, UNSET
    _begin(world, unit, Behaviour.STANDING)


def idle_here(world: World, unit: Unit) -> None:
    _interrupt(world, unit, Verb.IDLE)
    unit.guard_point = unit.position
    assess_threats(world, unit)


def _is_living_enemy(world: World, unit: Unit, uid: int) -> bool:
    return 0 <= uid < world.rules.num_units and world.units[uid].alive and world.units[uid].team != unit.team


def order_combat_unit(world: World, unit: Unit, verb: int, argument: int, point: Vector) -> None:
    """Orders that make no sense change nothing, as on the server."""
    if verb == Verb.IDLE and Stance.DYNAMIC_GUARD <= argument <= Spacing.IN_HALF_RANGE:
        if argument < Spacing.AS_FAR_AS_POSSIBLE:
            unit.stance = argument
        else:
            unit.spacing = argument
        if unit.state != Verb.IDLE:
            _interrupt(world, unit, Verb.IDLE)
            unit.guard_point = unit.position
    elif verb == Verb.MOVE or verb == Verb.PATROL:
        if 0 <= argument < len(COMPASS):
            point = unit.position + COMPASS[argument] * DIRECTION_LENGTH
        elif not math.isfinite(gap2(point, unit.position)):
            return
        if unit.state != verb or gap2(point, unit.destination) > 0:
            _interrupt(world, unit, verb)
            unit.destination, unit.stalled = point, ground_gap2(point, unit.position) <= square(_CLOSE)
        if verb == Verb.MOVE:
            unit.guard_point = point
    elif verb == Verb.ATTACK:
        target = argument if _is_living_enemy(world, unit, argument) else unit.target
        if not is_alive(world, target):
            _interrupt(world, unit, Verb.IDLE)
            unit.guard_point = unit.position
        elif unit.state != Verb.ATTACK or target != unit.target:
            _interrupt(world, unit, Verb.ATTACK)
            unit.target = target
    else:
        return
    assess_threats(world, unit)


def _drag_guard_point(world: World, unit: Unit, period: int) -> None:
    unit.guard_timer += 1
    if unit.guard_timer >= period:
        unit.guard_timer, unit.guard_point = 0, unit.position
        assess_threats(world, unit)


def _band(spacing: int) -> tuple[float, float, float]:
    """Its near and far edge, and the distance to aim for, as shares of the fire range."""
    if spacing == Spacing.AS_FAR_AS_POSSIBLE:
        return f32(0.85), f32(0.99), f32(0.925)
    return (ZERO, f32(0.99), f32(0.5)) if spacing == Spacing.IN_RANGE else (ZERO, f32(0.5), f32(0.4))


def _keep_spacing(unit: Unit, enemy: Unit, spacing: int) -> bool:
    near, far, aim = _band(spacing)
    place, fire_range = enemy.position, unit.fire_range
    face(unit, place)
    if not square(near * fire_range) <= gap2(place, unit.position) <= square(far * fire_range):
        unit.adjusting, unit.ticks_in_band = True, 0
    elif unit.adjusting:
        unit.ticks_in_band += 1
        unit.adjusting = unit.ticks_in_band < _SETTLING_TICKS
    if not unit.adjusting:
        return False
    away = aim * fire_range
    if unit.raised | enemy.raised:
        away = math.sqrt(max(ZERO, square(away) - square(place.z - unit.position.z)))
    return drive_to(unit, place - Vector(unit.facing_x, unit.facing_y, ZERO) * away)


def _engage(world: World, unit: Unit, behaviour: int, enemy: int) -> bool:
    _begin(world, unit, behaviour)
    if unit.kept_spacing[behaviour] == UNSET:  # the server reads the spacing once in a life for each behaviour
        unit.kept_spacing[behaviour] = unit.spacing
    aim_gun(world, unit, enemy)
    if not is_alive(world, enemy):
        return False
    approach = choose_approach(world, unit, world.units[enemy]) if world.terrain.count else Approach.OPEN
    if approach != Approach.OPEN:
        face(unit, world.units[enemy].position)
        return approach == Approach.FLANKING and drive_to(unit, world.units[enemy].position)
    return _keep_spacing(unit, world.units[enemy], unit.kept_spacing[behaviour])


def _stand_and_shoot(world: World, unit: Unit) -> None:
    _begin(world, unit, Behaviour.STANDING)
    aim_gun(world, unit, unit.nearest)
    if unit.lock != NOBODY:
        face(unit, world.units[unit.lock].position)


def _travel(world: World, unit: Unit, behaviour: int, point: Vector) -> bool:
    _begin(world, unit, behaviour)
    drives = drive_to(unit, point)
    if drives:
        face(unit, point)
    return drives


def _run_idle(world: World, unit: Unit) -> bool:
    if not unit.guard_threat:
        unit.fight_stance = UNSET
        strayed = ground_gap2(unit.guard_point, unit.position) > square(_CLOSE)
        if (strayed or unit.behaviour == Behaviour.RETURNING) and _travel(
            world, unit, Behaviour.RETURNING, unit.guard_point
        ):
            aim_gun(world, unit, unit.nearest)
            return True
        _begin(world, unit, Behaviour.STANDING)
        unit.lock = NOBODY
        return False
    if unit.fight_stance == UNSET or not is_alive(world, unit.fight_target):  # a new stance waits for a new fight
        unit.fight_stance = unit.stance
    drives, pursues = False, unit.fight_stance == Stance.AGGRESSIVE_PURSUE
    if unit.fight_stance == Stance.STATIC_ALERT:
        _stand_and_shoot(world, unit)
    else:
        drives = _engage(world, unit, Behaviour.PURSUING if pursues else Behaviour.GUARDING, unit.nearest)
        if pursues:
            _drag_guard_point(world, unit, _IDLE_FOLLOW_TICKS)
    unit.fight_target = unit.nearest if unit.lock == NOBODY else unit.lock
    return drives


def _run_move(world: World, unit: Unit) -> bool:
    if unit.stalled:
        return False
    if _travel(world, unit, Behaviour.TRAVELLING, unit.destination):
        aim_gun(world, unit, unit.nearest)
        return True
    idle_here(world, unit)
    return False


def _run_patrol(world: World, unit: Unit) -> bool:
    drives, pursues = False, unit.stance == Stance.AGGRESSIVE_PURSUE
    if unit.guard_threat and unit.stance != Stance.STATIC_ALERT:
        drives = _engage(world, unit, Behaviour.PATROL_PURSUING if pursues else Behaviour.PATROL_GUARDING, unit.nearest)
        if pursues:
            _drag_guard_point(world, unit, _PATROL_FOLLOW_TICKS)
    elif unit.guard_threat and unit.fire_threat:
        _stand_and_shoot(world, unit)
    elif ground_gap2(unit.destination, unit.position) <= square(_CLOSE):
        idle_here(world, unit)
    else:
        drives, unit.lock = _travel(world, unit, Behaviour.TRAVELLING, unit.destination), NOBODY
        if not unit.guard_threat:
            _drag_guard_point(world, unit, _PATROL_FOLLOW_TICKS)
    return drives


def run_controller(world: World, unit: Unit) -> bool:
    if unit.state == Verb.ATTACK:
        if world.units[unit.target].alive:
            return _engage(world, unit, Behaviour.ATTACKING, unit.target)
        idle_here(world, unit)
        return False
    if unit.state == Verb.MOVE:
        return _run_move(world, unit)
    return _run_patrol(world, unit) if unit.state == Verb.PATROL else _run_idle(world, unit)
