"""Scripts for teams of combat units."""

import math

from hmp_pl.compiler.language import Array, Double, Set, Vector, f32, members, rare
from hmp_pl.compiler.maths import ONE, ORIGIN, dot, uniform
from hmp_pl.envs.uhmap.native.families.combat import COMPASS
from hmp_pl.envs.uhmap.scripts.assignment import assign
from hmp_pl.envs.uhmap.scripts.base import GUARD, PURSUE, give_all
from hmp_pl.envs.uhmap.task.orders import give, send
from hmp_pl.envs.uhmap.task.state import Game, Team
from hmp_pl.envs.uhmap.units.commands import NOBODY, Verb

_COST_OF_DEAD_ENEMY = 1e10
_DRONES, _DRONES_AND_CARS, _EVERY_FOURTH = range(3)  # who leads


def _measure(game: Game, team: Team, x: Double, y: Double, cost: Array[Double]) -> None:
    """Fills in the ground distance to each enemy."""
    for index in range(len(team.enemy_uids)):
        uid = team.enemy_uids[index]
        dx, dy = game.report.position[uid].x - x, game.report.position[uid].y - y
        away = math.sqrt(dx * dx + dy * dy)
        cost[index] = away if game.report.alive[uid] & (away < _COST_OF_DEAD_ENEMY) else _COST_OF_DEAD_ENEMY


def _first_of_nearest(cost: Array[Double], count: int) -> int:
    nearest = 0
    for index in range(count):
        nearest = index if cost[index] < cost[nearest] else nearest
    return nearest


def _choose_targets(game: Game, team: Team, num_leaders: int) -> None:
    """Leaders beyond the size of the enemy's roster take their nearest; upstream fails there."""
    room, num_enemies = game.assignment, len(team.enemy_uids)
    for group in range(num_leaders):
        place = game.report.position[game.leaders[group]]
        _measure(game, team, place.x, place.y, room.cost[group])
    assign(room, min(num_leaders, num_enemies), num_enemies)
    for group in range(num_enemies, num_leaders):
        room.column_of[group] = _first_of_nearest(room.cost[group], num_enemies)


def _choose_target_by_centre(game: Game, team: Team) -> None:
    room, x, y, count = game.assignment, 0.0, 0.0, 0
    for uid in range(team.start, team.end):
        if game.report.alive[uid]:
            x, y, count = x + game.report.position[uid].x, y + game.report.position[uid].y, count + 1
    _measure(game, team, x / count, y / count, room.cost[0])
    room.column_of[0] = _first_of_nearest(room.cost[0], len(team.enemy_uids))


@rare
def _attack_in_groups(game: Game, team: Team, leading: int) -> None:
    report, leaders, targets, num_living, num_leaders = game.report, game.leaders, game.assignment.column_of, 0, 0
    for uid in range(team.start, team.end):
        member, leaders[num_leaders] = game.task.members[uid], uid
        by_class = member.is_support_drone | (member.is_missile_car & (leading == _DRONES_AND_CARS))
        num_leaders += report.alive[uid] & (num_living % 4 == 0 if leading == _EVERY_FOURTH else by_class)
        num_living += report.alive[uid]
    leaders[num_leaders] = NOBODY
    if num_leaders:
        _choose_targets(game, team, num_leaders)
    else:
        _choose_target_by_centre(game, team)
    for group in range(num_leaders):
        give(game, leaders[group], Verb.ATTACK, team.enemy_uids[targets[group]])
    num_passed = 0  # of the leaders
    for uid in range(team.start, team.end):
        if uid == leaders[num_passed]:
            num_passed += 1
        elif not report.alive[uid]:
            give(game, uid, Verb.IDLE, GUARD)
        else:
            group, place = uid % max(num_leaders, 1), report.position[uid]
            give(game, uid, Verb.ATTACK, team.enemy_uids[targets[group]])
            if num_leaders:  # so a leader follows its group's last member, not its centre: a quirk that shapes results
                send(game, leaders[group], Verb.PATROL, Vector(place.x, place.y, report.position[leaders[group]].z))


def lined_attack(game: Game, team: Team) -> None:
    """The standard opponent: each support drone picks an enemy and leads a group against it."""
    _attack_in_groups(game, team, _DRONES)


def lined_attack_cars(game: Game, team: Team) -> None:
    """hmp2g's standard opponent, in which missile cars lead too."""
    _attack_in_groups(game, team, _DRONES_AND_CARS)


def lined_attack_fourths(game: Game, team: Team) -> None:
    """hmp2g's opponent for teams of one class: every fourth living unit leads."""
    _attack_in_groups(game, team, _EVERY_FOURTH)


def seq_fire(game: Game, team: Team) -> None:
    """Everyone attacks the same enemy, in an order drawn at the start of the episode."""
    target, highest = NOBODY, -1.0
    for index in range(len(team.enemy_uids)):
        priority = uniform(game.seats[team.number].script_key, index)
        if game.report.alive[team.enemy_uids[index]] and priority > highest:
            target, highest = team.enemy_uids[index], priority
    if target == NOBODY:
        give_all(game, team, Verb.IDLE, GUARD)
    else:
        give_all(game, team, Verb.ATTACK, target)


def idle(game: Game, team: Team) -> None:
    """Waits where it spawned, and chases whatever comes near."""
    if game.report.steps == 0:
        give_all(game, team, Verb.IDLE, PURSUE)
    else:
        give_all(game, team, Verb.KEEP, 0)


def _centre(game: Game, units: Set) -> Vector:
    total, count = ORIGIN, f32(0)
    for uid in members(units):
        total, count = total + game.report.position[uid], count + ONE
    return Vector(total.x / count, total.y / count, total.z / count)


def march(game: Game, team: Team) -> None:
    """Patrols in the compass direction in which the enemy spawned, chasing whatever it meets."""
    seat = game.seats[team.number]
    if game.report.steps > 0:
        give_all(game, team, Verb.PATROL, seat.direction)
        return
    way, seat.direction = _centre(game, team.enemies) - _centre(game, team.members), 0
    for direction in range(len(COMPASS)):
        if dot(way, COMPASS[direction]) > dot(way, COMPASS[seat.direction]):
            seat.direction = direction
    give_all(game, team, Verb.IDLE, PURSUE)
