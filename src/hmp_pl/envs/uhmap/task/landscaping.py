"""Stands the obstacles of an episode on its field. Only the leading lane runs this."""

import math

import numpy as np

from hmp_pl.compiler.language import Array, Double, Key, Vector, among, bit_if, rare
from hmp_pl.compiler.layout import dtype_of
from hmp_pl.compiler.maths import ZERO, cos, fold, sin, uniform, wrapped
from hmp_pl.envs import protocol
from hmp_pl.envs.uhmap.task.state import Game
from hmp_pl.envs.uhmap.terrain.checks import LANE_SLACK
from hmp_pl.envs.uhmap.terrain.settings import Obstacles, each_obstacle
from hmp_pl.envs.uhmap.terrain.shapes import gap_to, resize
from hmp_pl.envs.uhmap.terrain.state import Blueprint, Obstacle

_MOST_TRIES = 200


def blueprints(obstacles: Obstacles, ground: float) -> protocol.Array:
    rows = [
        (
            *(area[::2], area[1::2], tuple(map(math.radians, kind.yaw))),
            *zip(kind.extents(0), kind.extents(1), strict=True),
            *(ground + kind.height, kind.at is None, kind.turns),
            *(what in kind.blocks for what in ("driving", "shots", "sight")),
        )
        for _, kind, area in each_obstacle(obstacles)
    ]
    return np.array(rows, dtype_of(Blueprint))


def _within(ends: Array[Double], key: Key, draw: int) -> Double:
    return ends[0] + uniform(key, draw) * (ends[1] - ends[0])


def _has_room(game: Game, obstacle: Obstacle) -> bool:
    """It covers no unit's start. All round it there is a lane for the widest body, so it can close no way."""
    centre, widest = Vector(obstacle.x, obstacle.y, ZERO), game.task.largest_radius
    for other in among(0, game.terrain.stops_driving):
        if gap_to(game.terrain.obstacles[other], centre) < obstacle.reach + 2 * widest + LANE_SLACK:
            return False
    for uid in range(len(game.agents)):
        place = game.start.position[uid]
        if gap_to(obstacle, Vector(place[0], place[1], ZERO)) < game.task.members[uid].radius + LANE_SLACK:
            return False
    return True


def _stand(game: Game, index: int, key: Key, angle: Double) -> None:
    terrain, plan = game.terrain, game.task.blueprints[index]
    obstacle, turn = terrain.obstacles[index], angle if plan.turns else 0.0
    yaw, turn_cos, turn_sin = _within(plan.yaw, key, 0) - turn, cos(turn), sin(turn)
    obstacle.facing_x, obstacle.facing_y, obstacle.top = cos(yaw), sin(yaw), plan.top
    obstacle.yaw = wrapped(yaw * 180 / math.pi)
    resize(obstacle, _within(plan.half_length, key, 1), _within(plan.half_width, key, 2), _within(plan.radius, key, 3))
    for attempt in range(_MOST_TRIES):
        x, y = _within(plan.x, key, 4 + 2 * attempt), _within(plan.y, key, 5 + 2 * attempt)
        obstacle.x, obstacle.y = x * turn_cos + y * turn_sin, y * turn_cos - x * turn_sin
        if not (plan.is_drawn and plan.stops_driving) or _has_room(game, obstacle):
            terrain.present |= bit_if(True, index)
            terrain.stops_driving |= bit_if(plan.stops_driving, index)
            terrain.stops_shots |= bit_if(plan.stops_shots, index)
            terrain.stops_sight |= bit_if(plan.stops_sight, index)
            return


@rare
def lay_out_obstacles(game: Game, key: Key, angle: Double) -> None:
    """The fixed ones come first, so that the drawn ones can keep clear of them. The lines were turned by `angle`."""
    terrain = game.terrain
    terrain.present = terrain.stops_driving = terrain.stops_shots = terrain.stops_sight = 0
    for turn in range(2 * terrain.count):
        index = turn % terrain.count
        if game.task.blueprints[index].is_drawn == (turn >= terrain.count):
            _stand(game, index, fold(key, index), angle)
