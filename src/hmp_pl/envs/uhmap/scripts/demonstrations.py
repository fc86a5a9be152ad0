"""Scripts for the tasks that are only watched.

In a flight, one phase serves all the planes of a world, and any of them can end it.
"""

import math

from hmp_pl.compiler.language import Vector, f32, members, rare
from hmp_pl.compiler.maths import atan2, length, wrapped
from hmp_pl.envs.uhmap.scripts.base import ground_gap
from hmp_pl.envs.uhmap.task.orders import give, send
from hmp_pl.envs.uhmap.task.state import Game, Team
from hmp_pl.envs.uhmap.units.classes import Family
from hmp_pl.envs.uhmap.units.commands import COLOURS, Verb

# Height and heading. The first is flown once, and the others in a loop.
_FIGURES = ((5000, 0), (10_000, -90), (10_000, 0), (10_000, 180), (5000, -90), (5000, 180), (5000, 0))
_CLOSE_HEIGHT, _CLOSE_HEADING = 200, 5
_CLIMBING, _ACCELERATING, _APPROACHING, _DESCENDING, _HOMING = range(5)
_ATTACK_HEIGHT, _STRIKE_HEIGHT, _PLANES_PER_TARGET = 15_000, 5000, 20
_NUM_COLOURS = len(COLOURS)


def paint(game: Game, team: Team) -> None:
    """Colours each ball by the bin, 70 wide, that it is in."""
    for uid in members(team.members):
        give(game, uid, Verb.PAINT, math.floor((game.report.position[uid].x + f32(35)) / 70) % _NUM_COLOURS)


def _is_flying(game: Game, uid: int) -> bool:
    return game.report.alive[uid] and game.task.members[uid].family == Family.PLANE


@rare
def air_show(game: Game, team: Team) -> None:
    """Flies figures in formation. An order holds one value, so height and heading take turns."""
    report, seat, last = game.report, game.seats[team.number], len(_FIGURES) - 1
    seat.figure = 0 if report.steps == 0 else min(max(seat.figure, 0), last)
    height, heading = _FIGURES[seat.figure]
    for uid in members(team.members):
        is_level = abs(report.position[uid].z - height) < _CLOSE_HEIGHT
        if _is_flying(game, uid) and is_level and abs(wrapped(report.yaw[uid] - heading)) < _CLOSE_HEADING:
            seat.figure = seat.figure % last + 1
            break
    turns = report.steps % 2
    for uid in members(team.members):
        send(game, uid, Verb.TURN if turns else Verb.CLIMB, Vector(_FIGURES[seat.figure][turns], 0, 0))


def _commander_for(game: Game, agent: int) -> Vector:
    """Each block of planes has the next one, round and round."""
    uid, left = -1, agent // _PLANES_PER_TARGET + 1
    while left:
        uid = (uid + 1) % len(game.agents)
        left -= game.task.members[uid].family == Family.FIXED
    return game.report.position[uid]


def _ends_phase(game: Game, team: Team, uid: int, phase: int) -> bool:
    place = game.report.position[uid]
    if phase == _CLIMBING:
        return abs(place.z - _ATTACK_HEIGHT) < _CLOSE_HEIGHT
    if phase == _ACCELERATING:
        return length(game.report.velocity[uid]) > 599
    return phase == _APPROACHING and ground_gap(place, _commander_for(game, uid - team.start)) < 50_000


@rare
def air_attack(game: Game, team: Team) -> None:
    """Climbs, speeds up, and sends each block of planes down on one commander."""
    seat = game.seats[team.number]
    phase = _CLIMBING if game.report.steps == 0 else seat.sortie
    is_done = phase == _DESCENDING
    for uid in members(team.members):
        is_done = is_done or (_is_flying(game, uid) and _ends_phase(game, team, uid, phase))
    seat.sortie = phase = phase + is_done
    for uid in members(team.members):
        if phase == _CLIMBING:
            send(game, uid, Verb.CLIMB, Vector(_ATTACK_HEIGHT, 0, 0))
        elif phase == _DESCENDING:
            send(game, uid, Verb.CLIMB, Vector(_STRIKE_HEIGHT, 0, 0))
        elif phase == _ACCELERATING:
            give(game, uid, Verb.THROTTLE, 0)
        else:
            way = _commander_for(game, uid - team.start) - game.report.position[uid]
            send(game, uid, Verb.TURN, Vector(45 * math.floor(atan2(way.y, way.x) * (4 / math.pi) + 0.5), 0, 0))
