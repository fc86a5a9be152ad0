"""Scripts for BreakingBad, where blue cars escort a drone to a landmark and red cars defend."""

import math

from hmp_pl.compiler.language import Vector, f32, f64, members, rare
from hmp_pl.compiler.maths import INFINITY, ONE, ORIGIN, ZERO, exp
from hmp_pl.envs.uhmap.scripts.base import STAND, give_all, ground_gap, passive
from hmp_pl.envs.uhmap.task.orders import send
from hmp_pl.envs.uhmap.task.state import Game, Team
from hmp_pl.envs.uhmap.units.classes import Role
from hmp_pl.envs.uhmap.units.commands import NOBODY, Verb

_HEIGHT = f32(500)
_SPEED, _SCARE_RADIUS = f32(600), f32(1200)  # as the two strategies reckon them
_CHOOSING, _ATTACKING, _RETREATING = range(3)


def _is_drone(game: Game, uid: int) -> bool:
    return game.task.members[uid].role == Role.VIP


def _drone(game: Game) -> int:
    uid = 0
    while not _is_drone(game, uid):
        uid += 1
    return uid


def _is_enemy_car(game: Game, team: Team, uid: int) -> bool:
    return uid < game.task.num_agents and game.task.members[uid].team != team.number and not _is_drone(game, uid)


def _gap_to_car(game: Game, team: Team, place: Vector, uid: int) -> float:
    """It is infinite for the dead, and for any unit but an enemy's car."""
    counts = game.report.alive[uid] and _is_enemy_car(game, team, uid)
    return ground_gap(place, game.report.position[uid]) if counts else INFINITY


@rare
def _nearest_car(game: Game, team: Team, place: Vector) -> tuple[int, float]:
    """Its UID and its distance, or 0 and infinity."""
    nearest, least = 0, INFINITY
    for uid in members(team.enemies):
        away = _gap_to_car(game, team, place, uid)
        if away < least:
            nearest, least = uid, away
    return nearest, least


def _landmark_by_drone(game: Game) -> Vector:
    drone, landmarks = game.report.position[_drone(game)], game.report.object_position
    nearest = landmarks[0]
    for index in range(len(landmarks)):
        if ground_gap(drone, landmarks[index]) < ground_gap(drone, nearest):
            nearest = landmarks[index]
    return nearest


def _drive(game: Game, uid: int, goal: Vector) -> None:
    send(game, uid, Verb.MOVE, Vector(goal.x, goal.y, _HEIGHT))


def _give_up_after_a_death(game: Game, team: Team) -> None:
    for uid in range(game.task.num_agents):
        if not game.report.alive[uid]:
            passive(game, team)
            return


def _raider_goal(game: Game, team: Team, uid: int) -> Vector:
    report, agent, worst, greatest = game.report, game.agents[uid], 0, -INFINITY
    for other in range(len(game.agents)):
        nearness = exp(-_gap_to_car(game, team, report.position[uid], other) / f32(750))
        danger = report.hp[uid] * report.hp[other] / f32(100**2) * nearness
        if danger > greatest:
            worst, greatest = other, danger
    pressed = greatest >= f32(0.3)
    if report.steps == 0 or (agent.phase == _RETREATING and not pressed and report.hp[uid] > 10):
        agent.phase = _CHOOSING
    if agent.phase == _ATTACKING and pressed:
        agent.phase = _RETREATING
    if agent.phase == _RETREATING:
        return report.position[uid] - Vector(1400, 0, 0)
    offset = 400
    if agent.phase == _CHOOSING:
        agent.phase, agent.quarry, offset = _ATTACKING, worst, 300
    return report.position[agent.quarry % len(game.agents)] - Vector(offset, offset, 0)


def _less_guarded_landmark(game: Game, team: Team) -> Vector:
    """The choice stands until a defender comes near."""
    seat, landmarks, most_room = game.seats[team.number], game.report.object_position, -ONE
    seat.landmark %= len(landmarks)
    if game.report.steps == 0 or _nearest_car(game, team, landmarks[seat.landmark])[1] < 1000:
        for index in range(len(landmarks)):
            room = _nearest_car(game, team, landmarks[index])[1]
            if room > most_room:
                seat.landmark, most_room = index, room
    return landmarks[seat.landmark]


@rare
def raid(game: Game, team: Team) -> None:
    """The cars harass the defenders while the drone makes for the less guarded landmark. Any death ends its orders."""
    landmark = _less_guarded_landmark(game, team)
    for uid in members(team.members):
        goal = _raider_goal(game, team, uid)
        _drive(game, uid, landmark if _is_drone(game, uid) else goal)
    _give_up_after_a_death(game, team)


@rare
def repel(game: Game, team: Team) -> None:
    """Chases a car that comes near, and else guards the landmark nearest the drone. Any death ends its orders."""
    report, landmark = game.report, _landmark_by_drone(game)
    for uid in members(team.members):
        nearest, away = _nearest_car(game, team, report.position[uid])
        is_beaten = report.hp[uid] <= 10 and report.hp[nearest] > 5
        chase = Vector(3000, 2000, 0) if is_beaten else report.position[nearest]
        _drive(game, uid, chase if away < 1000 else landmark)
    _give_up_after_a_death(game, team)


def _could_beat_drone_to(game: Game, team: Team, landmark: Vector) -> bool:
    its_time, way = ground_gap(game.report.position[_drone(game)], landmark) / _SPEED, INFINITY
    for uid in members(team.members):
        if game.report.alive[uid]:
            way = min(way, ground_gap(game.report.position[uid], landmark))
    return max(way - _SCARE_RADIUS, ZERO) / _SPEED <= its_time and its_time >= f32(0.2)


def _pair_off(game: Game, team: Team) -> None:
    """Two living hunters share two living cars between them, by the shorter way in all."""
    report, one, other, num_cars = game.report, NOBODY, NOBODY, 0
    for uid in members(team.enemies):
        if _is_enemy_car(game, team, uid):
            one, other, num_cars = other, uid, num_cars + 1
    first, second = team.start, team.end - 1
    if num_cars == team.end - team.start == 2 and report.alive[first] and report.alive[second]:
        here, there = report.position[first], report.position[second]
        straight = _gap_to_car(game, team, here, one) + _gap_to_car(game, team, there, other)
        if straight < INFINITY:
            if straight > _gap_to_car(game, team, here, other) + _gap_to_car(game, team, there, one):
                one, other = other, one
            _drive(game, first, report.position[one])
            _drive(game, second, report.position[other])


@rare
def red_strategy(game: Game, team: Team) -> None:
    """Hunts the cars while it could still beat the drone to every landmark, and else drives at the drone."""
    report, hunts = game.report, _nearest_car(game, team, ORIGIN)[1] < INFINITY
    for index in range(len(report.object_position)):
        hunts &= _could_beat_drone_to(game, team, report.object_position[index])
    for uid in members(team.members):
        _drive(game, uid, report.position[_nearest_car(game, team, report.position[uid])[0] if hunts else _drone(game)])
    if hunts:
        _pair_off(game, team)


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)


def _decoy_goal(game: Game, team: Team) -> Vector:
    report, drone, total, count = game.report, game.report.position[_drone(game)], ORIGIN, 0
    if _nearest_car(game, team, drone)[1] <= _SCARE_RADIUS:
        return drone - Vector(2000 * _sign(drone.x), 3000 * _sign(drone.y), 0)
    for uid in members(team.members):
        if report.alive[uid] and not _is_drone(game, uid):
            total, count = total + report.position[uid], count + 1
    foe, away = _nearest_car(game, team, total * (1 / max(count, 1)))
    return report.position[foe] if away < INFINITY else report.object_position[0]


def _refuge(game: Game, team: Team) -> Vector:
    """Of the safe landmarks, the one from which some defender is farthest. Without one, their midpoint."""
    landmarks, total, refuge, most_room = game.report.object_position, ORIGIN, ORIGIN, -ONE
    for index in range(len(landmarks)):
        total, room = total + landmarks[index], ZERO
        for uid in members(team.enemies):
            away = _gap_to_car(game, team, landmarks[index], uid)
            room = max(room, away) if away < INFINITY else room
        if _nearest_car(game, team, landmarks[index])[1] > _SCARE_RADIUS and room > most_room:
            refuge, most_room = landmarks[index], room
    return refuge if most_room >= 0 else total * (1 / len(landmarks))


@rare
def blue_strategy(game: Game, team: Team) -> None:
    """The cars draw the defenders away, and the drone goes to a landmark that they have left."""
    goal, refuge = _decoy_goal(game, team), _refuge(game, team)
    for uid in members(team.members):
        _drive(game, uid, refuge if _is_drone(game, uid) else goal)


@rare
def guard_landmark(game: Game, team: Team) -> None:
    """Patrols to a post in front of the landmark that is nearest the drone."""
    landmark = _landmark_by_drone(game)
    way = game.report.position[_drone(game)] - landmark
    x, y = f64(way.x), f64(way.y)
    away = max(math.sqrt(x * x + y * y), 1e-6)
    for uid in members(team.members):
        send(game, uid, Verb.PATROL, Vector(landmark.x + 400 * x / away, landmark.y + 400 * y / away, landmark.z))
    if not game.report.alive[_drone(game)]:
        passive(game, team)


def seek_landmark(game: Game, team: Team) -> None:
    """Everyone goes to the first landmark."""
    landmark = game.report.object_position[0]
    for uid in members(team.members):
        send(game, uid, Verb.MOVE, Vector(landmark.x, landmark.y, game.report.position[uid].z))


def stand_guard(game: Game, team: Team) -> None:
    """Stands and shoots."""
    if game.report.steps > 0:
        give_all(game, team, Verb.IDLE, STAND)
    else:
        passive(game, team)
