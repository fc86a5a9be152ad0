"""What scripts share, and the two that fit every team."""

import math

from hmp_pl.compiler.language import Vector
from hmp_pl.compiler.maths import fold, ground_gap2, uniform
from hmp_pl.envs.uhmap.native.state import Stance
from hmp_pl.envs.uhmap.task.orders import give, give_action
from hmp_pl.envs.uhmap.task.state import Game, Team
from hmp_pl.envs.uhmap.units.commands import Verb

GUARD, STAND, PURSUE = map(int, Stance)


def ground_gap(a: Vector, b: Vector) -> float:
    return math.sqrt(ground_gap2(a, b))


def give_all(game: Game, team: Team, verb: int, argument: int) -> None:
    for uid in range(team.start, team.end):
        give(game, uid, verb, argument)


def random(game: Game, team: Team) -> None:
    """Each unit draws any order of a table, uniformly, on every step."""
    key, menu = fold(game.seats[team.number].script_key, game.report.steps), team.random_actions
    for agent in range(team.end - team.start):
        give_action(game, team.start + agent, menu, agent, int(uniform(key, agent) * len(menu.points)))


def passive(game: Game, team: Team) -> None:
    """Gives no orders."""
    give_all(game, team, Verb.KEEP, 0)
