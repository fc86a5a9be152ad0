"""The survey, and what each unit's controller knows of its enemies."""

import math

from hmp_pl.compiler.language import (
    Bits,
    Long,
    Vector,
    across,
    add_all,
    among,
    bit_if,
    discard,
    f32,
    is_among,
    lane,
    meet,
    members,
    num_lanes,
    own_bits,
    rare,
    shared_out,
    u32,
)
from hmp_pl.compiler.maths import ONE, ZERO, dot, gap2, length, square
from hmp_pl.envs.uhmap.native.state import TICK, Unit, World
from hmp_pl.envs.uhmap.survey import UNRANKED, rank, ranked_uid, surveyed_place
from hmp_pl.envs.uhmap.terrain.shapes import is_hidden
from hmp_pl.envs.uhmap.units.commands import NOBODY

TICKS_PER_SURVEY, TICKS_PER_LOOK = 6, 12
_SURVEY_SECONDS = f32(TICKS_PER_SURVEY) * TICK


@rare
def take_survey(world: World) -> None:
    """Notes where everyone is, and who its neighbours are."""
    surveyed, pull = world.report.surveyed, world.rules.gravity * _SURVEY_SECONDS
    xs, ys, zs, alive = surveyed[0], surveyed[1], surveyed[2], surveyed[3]
    for block in range(len(world.living)):
        for uid in across(block, own_bits()):
            unit = world.units[uid]
            xs[uid], ys[uid], zs[uid], alive[uid] = unit.position.x, unit.position.y, unit.position.z, unit.alive
            falling_speed = unit.speed + (pull + abs(unit.velocity.z))
            speed = falling_speed if unit.falling else unit.speed
            unit.sweep = unit.radius + unit.stem + speed * _SURVEY_SECONDS + ONE
            unit.near_blocks = 0
    for block in shared_out(len(world.living)):
        world.crowded[block] = 0
    meet()
    for block in range(len(world.living)):
        units = world.living[block] & own_bits()
        if units:
            _find_neighbours(world, block, units)


def _find_neighbours(world: World, block: int, units: Bits) -> None:
    for other_block in range(len(world.living)):
        neighbours = world.neighbours[other_block]
        for uid in across(block, units):
            neighbours[uid] = 0
        for other in among(other_block, world.living[other_block]):
            place, sweep, bit = world.units[other].position, world.units[other].sweep, bit_if(True, other)
            for uid in across(block, units):
                unit = world.units[uid]
                neighbours[uid] |= bit if gap2(unit.position, place) < square(unit.sweep + sweep) else 0
        for uid in across(block, units):
            neighbours[uid] &= ~bit_if(other_block == block, uid)
            world.units[uid].near_blocks |= bit_if(neighbours[uid] != 0, other_block)
    crowded = u32(0)
    for uid in across(block, units):
        crowded = u32(crowded | bit_if(world.units[uid].near_blocks != 0, uid))
    add_all(world.crowded, block, crowded & units)


@rare
def assess_threats(world: World, unit: Unit) -> None:
    """From the live positions of the enemies already seen."""
    seen, position, guard_point = world.seen[unit.uid], unit.position, unit.guard_point
    guard_range2, fire_range2, guard_threats, fire_threats = square(unit.guard_range), square(unit.fire_range), 0, 0
    for block in range(len(seen)):
        enemies = seen[block] & world.living[block]
        if enemies:
            near_guard_point = near_unit = u32(0)
            for uid in across(block, enemies):
                place = world.units[uid].position
                near_guard_point = u32(near_guard_point | bit_if(gap2(place, guard_point) < guard_range2, uid))
                near_unit = u32(near_unit | bit_if(gap2(place, position) < fire_range2, uid))
            guard_threats |= near_guard_point & enemies
            fire_threats |= near_unit & enemies
    unit.guard_threat, unit.fire_threat = guard_threats != 0, fire_threats != 0


def nose(unit: Unit) -> Vector:
    speed = length(unit.velocity)
    return unit.velocity * (ONE / speed) if speed > 1e-3 else Vector(unit.facing_x, unit.facing_y, ZERO)


def _in_cone(world: World, unit: Unit, block: int, enemies: Bits) -> Bits:
    ahead, found = nose(unit), 0
    for uid in among(block, enemies):
        way = world.units[uid].position - unit.position
        found |= bit_if(dot(way, ahead) >= unit.sight_cosine * length(way), uid)
    return found


@rare
def _lose_hidden(world: World, unit: Unit) -> Long:
    """Takes those behind obstacles out of what it sees, and ranks the nearest of the others."""
    seen, place, nearest = world.seen[unit.uid], surveyed_place(world.report, unit.uid), UNRANKED
    for uid in members(seen):
        if is_hidden(world.terrain, unit.position, world.units[uid].position):
            discard(seen, uid)
        else:
            nearest = min(nearest, rank(math.sqrt(gap2(surveyed_place(world.report, uid), place)), uid))
    return nearest


def _look_around(world: World, unit: Unit) -> None:
    report, seen, reach = world.report, world.seen[unit.uid], unit.perception_range
    place, nearest = surveyed_place(report, unit.uid), UNRANKED
    for block in range(len(seen)):
        enemies, found = world.living[block] & world.rules.enemies[unit.team][block], u32(0)
        if unit.sight_cosine > 0:
            enemies = _in_cone(world, unit, block, enemies)
        if enemies:
            for uid in across(block, enemies):
                away = math.sqrt(gap2(surveyed_place(report, uid), place))
                is_seen = (away <= reach) & is_among(enemies, uid)
                found = u32(found | bit_if(is_seen, uid))
                nearest = min(nearest, rank(away, uid) if is_seen else UNRANKED)
        seen[block] = found
    if world.terrain.stops_sight:
        nearest = _lose_hidden(world, unit)
    unit.nearest = NOBODY if nearest == UNRANKED else ranked_uid(nearest)
    assess_threats(world, unit)


def perceive(world: World, tick: int) -> None:
    """The units take turns to look around."""
    if tick % TICKS_PER_SURVEY == 0:
        take_survey(world)
    for uid in range(tick % TICKS_PER_LOOK, world.rules.num_units, TICKS_PER_LOOK):
        if uid % num_lanes() == lane() and world.units[uid].alive:
            _look_around(world, world.units[uid])
