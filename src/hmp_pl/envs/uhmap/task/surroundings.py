"""What an agent observes besides the teams and the key objects: the nearest neutral units and obstacles."""

import math

from hmp_pl.compiler.language import BLOCK, Array, Long, Matrix, Short, across, among, bit_if, rare, u32
from hmp_pl.compiler.maths import ZERO, gap2, square
from hmp_pl.envs.observation import EMPTY_SLOT
from hmp_pl.envs.uhmap.survey import UNRANKED, rank, ranked_uid
from hmp_pl.envs.uhmap.task.state import Game
from hmp_pl.envs.uhmap.terrain.shapes import gap_to, is_hidden


def _keep(ranks: Matrix[Long], column: int, count: int, newcomer: Long) -> None:
    for row in range(count):
        ranks[row][column], newcomer = min(ranks[row][column], newcomer), max(ranks[row][column], newcomer)


def _write(ranks: Matrix[Long], column: int, slots: Array[Short], first: int, count: int) -> None:
    """It leaves the ranks cleared."""
    for row in range(count):
        slots[first + row] = EMPTY_SLOT if ranks[row][column] == UNRANKED else ranked_uid(ranks[row][column])
        ranks[row][column] = UNRANKED


@rare
def see_surroundings(game: Game, uid: int, slots: Array[Short], first: int) -> None:
    """The nearest come first. An obstacle is as far as its nearest point, and nothing hides it."""
    task, report, terrain, ranks, column = game.task, game.report, game.terrain, game.ally_ranks, uid & BLOCK - 1
    eye, reach, near = report.position[uid], task.sight_range, u32(0)
    for row in range(max(task.neutral_slots, task.obstacle_slots)):
        ranks[row][column] = UNRANKED
    for other in range(task.num_agents, len(game.agents)):
        away = math.sqrt(gap2(eye, report.position[other]))
        if report.alive[other] and away <= reach and not is_hidden(terrain, eye, report.position[other]):
            _keep(ranks, column, task.neutral_slots, rank(away, other))
    _write(ranks, column, slots, first, task.neutral_slots)
    if terrain.present:
        for index in across(0, terrain.present):
            one = terrain.obstacles[index]
            near = u32(near | bit_if(square(one.x - eye.x) + square(one.y - eye.y) <= square(reach + one.reach), index))
    for index in among(0, near & terrain.present):
        away = gap_to(terrain.obstacles[index], eye)
        if away <= reach:
            row = len(game.agents) + task.num_objects + index
            _keep(ranks, column, task.obstacle_slots, rank(away if away > 0 else ZERO, row))
    _write(ranks, column, slots, first + task.neutral_slots, task.obstacle_slots)
