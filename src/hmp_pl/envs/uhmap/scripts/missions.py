"""Scripts for the tasks that have a goal of their own."""

from hmp_pl.compiler.language import Vector, members, rare
from hmp_pl.compiler.maths import INFINITY, ONE, ZERO, cos, sin
from hmp_pl.envs.uhmap.scripts.base import GUARD, PURSUE, give_all, ground_gap
from hmp_pl.envs.uhmap.task.orders import give, send
from hmp_pl.envs.uhmap.task.state import Game, Team
from hmp_pl.envs.uhmap.units.classes import Role
from hmp_pl.envs.uhmap.units.commands import NOBODY, Verb
from hmp_pl.envs.uhmap.world import Event

_ORBIT_RADIUS = 2000
_FULL_TURN = 2 * 3.14159  # as upstream has it


def _quarry_of(role: int) -> int:
    if role == Role.PREDATOR:
        return Role.PREY
    if role == Role.ATTACKER:
        return Role.LANDMARK
    if role == Role.DEFENDER:
        return Role.ATTACKER
    return Role.SHIP if role == Role.DROP else NOBODY


@rare
def chase(game: Game, team: Team) -> None:
    """Each hunter heads for the nearest free unit of the class that it hunts. Upstream has no such script."""
    report, caught = game.report, game.caught[team.number]
    for uid in range(len(caught) if report.steps == 0 else 0):
        caught[uid] = False
    for index in range(report.num_events):
        if report.events[index][0] == Event.CAUGHT and report.events[index][1] != NOBODY:
            caught[report.events[index][1]] = True
    for uid in members(team.members):
        quarry, least = _quarry_of(game.task.members[uid].role), INFINITY
        give(game, uid, Verb.KEEP, 0)
        for other in range(len(caught)):
            if game.task.members[other].role == quarry and report.alive[other] and not caught[other]:
                away = ground_gap(report.position[uid], report.position[other])
                if away < least:
                    least = away
                    send(game, uid, Verb.GO, report.position[other])


def escape_green(game: Game, team: Team) -> None:
    """Everyone attacks the first enemy, even once it is dead."""
    give_all(game, team, Verb.ATTACK, team.enemy_uids[0])


def attack_post(game: Game, team: Team) -> None:
    """The same, but whoever is far ahead of the others, towards -X, waits for them."""
    report, total, count = game.report, ZERO, 0
    escape_green(game, team)
    for uid in members(team.members):
        if report.alive[uid]:
            total, count = total + report.position[uid].x, count + 1
    for uid in members(team.members):
        if report.position[uid].x <= total / max(count, 1) - 1000:
            give(game, uid, Verb.IDLE, GUARD)


def escape_red(game: Game, team: Team) -> None:
    """The first two drive along -X, and the others along +X."""
    for uid in members(team.members):
        send(game, uid, Verb.HEAD, Vector(-ONE if uid - team.start < 2 else ONE, ZERO, ZERO))


def _first_living_enemy(game: Game, team: Team) -> int:
    """Without one, it is the first enemy."""
    for uid in members(team.enemies):
        if game.report.alive[uid]:
            return uid
    return team.enemy_uids[0]


def escape_hunt(game: Game, team: Team) -> None:
    """The same until step 50, and then all make for the first living enemy."""
    if game.report.steps < 50:
        escape_red(game, team)
        return
    goal = game.report.position[_first_living_enemy(game, team)]
    for uid in members(team.members):
        send(game, uid, Verb.GO, goal)


@rare
def carrier_assault(game: Game, team: Team) -> None:
    """All go for the enemy's carrier, and two drones are launched on every fifth step."""
    report, target = game.report, _first_living_enemy(game, team)
    for uid in members(team.enemies):
        if report.alive[uid] and game.task.members[uid].role == Role.CARRIER:
            target = uid
            break
    for uid in members(team.members):
        if (uid - team.start) // 2 == report.steps // 5:
            give(game, uid, Verb.DETACH, 0)
        elif report.steps == 0:
            give(game, uid, Verb.IDLE, PURSUE)
        elif game.task.members[uid].role == Role.CARRIER:
            give(game, uid, Verb.ATTACK, target)
        else:
            send(game, uid, Verb.PATROL, report.position[target])


def _is_at(game: Game, uid: int, flag: Vector) -> bool:
    way = game.report.position[uid] - flag
    return game.report.alive[uid] and abs(way.x) + abs(way.y) <= 50


@rare
def capture_flag(game: Game, team: Team) -> None:
    """One flyer goes for the flag, or stays with it, and the others circle it."""
    report, runner, is_held, rank = game.report, team.start, False, -1
    flag = report.object_position[report.flag_object[0]]
    for uid in range(team.end - 1, team.start - 1, -1):
        runner, is_held = uid if report.alive[uid] else runner, is_held or _is_at(game, uid, flag)
    for uid in members(team.members):
        if _is_at(game, uid, flag) if is_held else uid == runner:
            send(game, uid, Verb.GO, flag)
        else:
            rank += report.alive[uid]
            phase = _FULL_TURN * (report.steps / 40 + rank / 7)
            goal = Vector(flag.x + _ORBIT_RADIUS * sin(phase), flag.y + _ORBIT_RADIUS * cos(phase), flag.z)
            send(game, uid, Verb.GO, goal)
