"""The style of the player `hit_and_run`: shoot while giving way, and win on survivors when the time is up."""

import math

from hmp_pl.compiler.language import Double, Set, Vector, f32, members, rare
from hmp_pl.envs.uhmap.scripts.base import STAND, ground_gap
from hmp_pl.envs.uhmap.task.orders import give, send
from hmp_pl.envs.uhmap.task.state import Game, Team
from hmp_pl.envs.uhmap.units.commands import NOBODY, Verb

_STRIDE = 1000.0  # to the point that a unit is sent to, which is farther than it drives in a step
# How far a unit stays outside an enemy's range. In a step, two cars that drive at each other close by the first.
_FIGHTING, _HIDING = 600.0, 4000.0


def _drive(game: Game, uid: int, other: int, away: Double) -> None:
    """Straight from the other unit, or with an `away` of -1 towards it. Near a wall it turns to follow that."""
    here, there, limit = game.report.position[uid], game.report.position[other], game.task.curriculum.safe_radius
    gap, radius = max(ground_gap(here, there), 1.0), max(math.sqrt(here.x * here.x + here.y * here.y), 1.0)
    x, y, out_x, out_y = (
        away * (here.x - there.x) / gap,
        away * (here.y - there.y) / gap,
        here.x / radius,
        here.y / radius,
    )
    if 0 < limit < radius + 2 * _STRIDE and x * out_x + y * out_y > 0:
        turn = 1.0 if out_x * y >= out_y * x else -1.0
        x, y = -turn * out_y - 0.2 * out_x, turn * out_x - 0.2 * out_y
    send(game, uid, Verb.MOVE, Vector(f32(here.x + _STRIDE * x), f32(here.y + _STRIDE * y), here.z))


def _fights(game: Game, uid: int) -> bool:
    return game.report.alive[uid] and not game.task.members[uid].is_support_drone


def _nearest(game: Game, uid: int, units: Set, least_range: Double, range_counts: Double) -> tuple[int, Double]:
    """The fighter with at least that range, and the gap to it. If `range_counts` is 1, the gap ends at its range."""
    nearest, least = NOBODY, math.inf
    for other in members(units):
        reach = game.task.members[other].fire_range
        gap = ground_gap(game.report.position[uid], game.report.position[other]) - range_counts * reach
        if _fights(game, other) and reach >= least_range and gap < least:
            nearest, least = other, gap
    return nearest, least


@rare
def kite(game: Game, team: Team) -> None:
    """Cars dart in and out of the enemy's range, and drones follow them. A unit that is outranged keeps far away."""
    longest = 0.0
    for enemy in members(team.enemies):
        if _fights(game, enemy):
            longest = max(longest, game.task.members[enemy].fire_range)
    for uid in members(team.members):
        own = game.task.members[uid]
        hides = own.fire_range < longest and not own.is_support_drone
        threat, margin = _nearest(game, uid, team.enemies, 0.0, 1.0)
        goal, _ = _nearest(game, uid, team.enemies, 0.0, 0.0)
        if own.is_support_drone:
            goal, _ = _nearest(game, uid, team.members, longest, 0.0)
        if margin < (_HIDING if hides else _FIGHTING):
            _drive(game, uid, threat, 1.0)
        elif hides or goal == NOBODY:
            give(game, uid, Verb.IDLE, STAND)
        else:
            _drive(game, uid, goal, -1.0)
