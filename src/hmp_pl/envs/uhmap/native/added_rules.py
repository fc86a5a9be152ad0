"""Runs the rules that plugins add to a tick, and gives them their means. Only the leading lane runs a plugin's rule."""

from collections.abc import Iterable

from hmp_pl.compiler.language import Choice, Double, Vector, leads, meet, members
from hmp_pl.compiler.maths import ZERO
from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.native.barriers import free_bodies, put_down
from hmp_pl.envs.uhmap.native.bodies import roll_dice
from hmp_pl.envs.uhmap.native.bounds import check_walls
from hmp_pl.envs.uhmap.native.damage import end_episode, wound
from hmp_pl.envs.uhmap.native.perception import take_survey
from hmp_pl.envs.uhmap.native.state import TICK, RuleMemory, World
from hmp_pl.envs.uhmap.native.support import restore
from hmp_pl.envs.uhmap.terrain.shapes import resize
from hmp_pl.envs.uhmap.units.commands import NOBODY

_FARTHEST = 1e6  # from the centre; a place beyond it, or one that is not a number, moves nothing


def no_rule(world: World, memory: RuleMemory) -> None:
    """It leads the choice of rules, and so gives that its signature."""


CHOSEN_RULE = Choice([no_rule])


def no_added_rules(world: World, tick: int) -> None:
    """A task with rules has a kernel of its own, in which `run_added_rules` takes the place of this."""


def run_added_rules(world: World, tick: int) -> None:
    meet()
    if leads():
        world.seconds, world.has_moved = tick * TICK, False
        for index in range(len(world.added)):
            if world.report.end_reason == EndReason.RUNNING:
                CHOSEN_RULE(1 + index, world, world.added[index].memory)
        if world.any_put_down:
            free_bodies(world)
    meet()
    if world.has_moved:
        take_survey(world)
        meet()


def start_added_rules(world: World) -> None:
    for index in range(len(world.added)):
        added = world.added[index]
        for place in range(len(added.own_places)):
            added.bytes[added.own_places[place]] = added.first_bytes[place]
        for place in range(len(added.per_unit)):
            added.per_unit[place] = 0


def _is_in_play(battle: World, uid: int) -> bool:
    return 0 <= uid < battle.rules.num_units and battle.units[uid].alive and not battle.units[uid].docked


def living(battle: World) -> Iterable[int]:
    """The UIDs of the living units, neutral ones too, in rising order."""
    return members(battle.living)


def hurt(battle: World, uid: int, amount: float) -> None:
    """Takes hit points from a unit, which cannot dodge that, and dies if it has none left."""
    if _is_in_play(battle, uid) and amount > 0:
        wound(battle, NOBODY, battle.units[uid], amount)


def heal(battle: World, uid: int, amount: float) -> None:
    """Gives a living unit hit points, up to those that it started with."""
    if _is_in_play(battle, uid) and amount > 0:
        restore(battle, NOBODY, battle.units[uid], amount)


def move(battle: World, uid: int, x: float, y: float) -> None:
    """Puts a unit at a place, or beside the obstacle that stands there. It keeps its height and its order."""
    if _is_in_play(battle, uid) and abs(x) + abs(y) < _FARTHEST:
        unit = battle.units[uid]
        unit.position, battle.has_moved = Vector(x, y, unit.position.z), True
        put_down(battle, unit)
        check_walls(battle, unit)


def reshape(battle: World, index: int, x: float, y: float, radius: float) -> None:
    """Moves an obstacle, and gives it a radius if it is round. Bodies that it would cover are put beside it."""
    terrain = battle.terrain
    if 0 <= index < terrain.count and abs(x) + abs(y) + abs(radius) < _FARTHEST:
        obstacle = terrain.obstacles[index]
        obstacle.x, obstacle.y = x, y
        if not obstacle.half_length:
            resize(obstacle, ZERO, ZERO, max(radius, ZERO))
        if terrain.stops_driving >> index & 1:
            battle.has_moved = True
            for uid in members(battle.living):
                put_down(battle, battle.units[uid])


def finish(battle: World, winner: int) -> None:
    """Ends the episode. With a winner that is no team, such as -1, `env.result` decides."""
    end_episode(battle, EndReason.RULE, winner if 0 <= winner < battle.rules.num_teams else NOBODY)


def chance(battle: World) -> Double:
    """A number in [0, 1), from the episode's own dice."""
    return roll_dice(battle)
