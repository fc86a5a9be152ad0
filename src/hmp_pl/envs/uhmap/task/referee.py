"""Follows what the engine reports, ranks the teams at the end, and writes the facts that rewards are paid for."""

import math

from hmp_pl.compiler.language import Double, f32, leads, members, rare, shared_out
from hmp_pl.compiler.maths import INFINITY, ORIGIN, ZERO, ground_gap2
from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.task.state import DRAW, Facts, Game, Measure
from hmp_pl.envs.uhmap.units.commands import NOBODY
from hmp_pl.envs.uhmap.world import Event

_CENTRE_RADIUS = f32(1000)  # on the ground


def open_books(game: Game) -> None:
    """A new episode has begun."""
    for uid in shared_out(len(game.agents)):
        agent = game.agents[uid]
        agent.order_age = 0
        agent.order = game.task.teams[game.task.members[uid].team].no_order if uid < game.task.num_agents else 0
        agent.last_seen = game.report.position[uid]
    for team in shared_out(len(game.seats)):
        game.seats[team].steps_with_flag = game.seats[team].steps_at_centre = 0


def note_before(game: Game, facts: Facts) -> None:
    """Two facts are changes over the step, and until its judgement they hold how things stood."""
    for uid in shared_out(len(game.agents)):
        facts.died[uid] = game.report.alive[uid]
        facts.hp_change[uid] = game.report.hp[uid] if game.report.alive[uid] else ZERO


@rare
def judge(game: Game, facts: Facts) -> None:
    report = game.report
    for uid in shared_out(len(game.agents)):
        agent = game.agents[uid]
        agent.last_seen = report.position[uid] if report.alive[uid] else agent.last_seen
        facts.alive[uid], facts.hp[uid], facts.position[uid] = report.alive[uid], report.hp[uid], agent.last_seen
        facts.died[uid] = facts.died[uid] and not report.alive[uid]
        before, now = facts.hp_change[uid], report.hp[uid] if report.alive[uid] else ZERO
        facts.hp_change[uid] = now - before if before > 0 else ZERO
    for index in shared_out(len(report.object_position)):
        facts.object_position[index] = report.object_position[index]
    if leads():
        _count(game, facts)
        facts.end_reason, facts.length = report.end_reason, report.steps
        facts.wiped_out, facts.broken_out = NOBODY, 0
        game.restarts = report.end_reason != EndReason.RUNNING
        if game.restarts and report.end_reason != EndReason.LOST:
            _rank(game, facts)


def _count(game: Game, facts: Facts) -> None:
    report = game.report
    for number in range(len(game.seats)):
        seat, team, flags, at_centre = game.seats[number], game.task.teams[number], 0, 0
        for flag in range(len(report.flag_team)):
            flags += report.flag_team[flag] == number
        for uid in range(team.start, team.end):
            at_centre += report.alive[uid] & (math.sqrt(ground_gap2(report.position[uid], ORIGIN)) < _CENTRE_RADIUS)
        seat.steps_with_flag += flags
        seat.steps_at_centre += at_centre
        facts.flags_held[number], facts.steps_at_centre[number] = flags, seat.steps_at_centre
        facts.deaths[number], facts.ranking[number] = 0, DRAW
    for index in range(report.num_events):
        kind, uid = report.events[index][0], report.events[index][1]
        if kind == Event.DESTROYED and uid < game.task.num_agents:
            facts.deaths[game.task.members[uid].team] += 1


def _broken_out(game: Game) -> int:
    """Team 0's survivors that are not between its living enemies, along x."""
    report, team, least, most, count = game.report, game.task.teams[0], INFINITY, -INFINITY, 0
    for uid in members(team.enemies):
        if report.alive[uid]:
            least, most = min(least, report.position[uid].x), max(most, report.position[uid].x)
    for uid in members(team.members):
        count += report.alive[uid] and not least <= report.position[uid].x <= most
    return count


def _points(game: Game, facts: Facts, number: int) -> tuple[int, Double]:
    """The second decides between teams that are level on the first."""
    measure, seat = game.task.otherwise, game.seats[number]
    if measure == Measure.FLAG:
        return seat.steps_with_flag, 0.0
    if measure == Measure.CENTRE:
        return seat.steps_at_centre, 0.0
    if measure == Measure.BREAKOUT:
        return facts.broken_out if number == 0 else 0, 0.0
    survivors, hit_points = 0, 0.0
    for uid in members(game.task.teams[number].members):
        if game.report.alive[uid]:
            survivors, hit_points = survivors + 1, hit_points + game.report.hp[uid]
    return survivors, hit_points


def _leader(game: Game, facts: Facts) -> int:
    leader, most, favoured = DRAW, (-1, 0.0), game.task.ties_go_to
    for number in range(len(game.seats)):
        points = _points(game, facts, number)
        if points > most:
            leader, most = number, points
        elif points == most:
            leader = favoured if number == favoured or leader == favoured else DRAW
    return leader


@rare
def _rank(game: Game, facts: Facts) -> None:
    """The winner is the one that the task names, or else the engine, or else the leader."""
    task, report = game.task, game.report
    facts.broken_out, winner = _broken_out(game), task.winners[report.end_reason]
    for index in range(report.num_events):
        kind, team = report.events[index][0], report.events[index][1]
        if kind == Event.END_EPISODE and report.end_reason == EndReason.TEAM_DEAD and 0 <= team < len(task.teams):
            facts.wiped_out, winner = team, task.teams[team].winner_if_wiped_out
    if winner == NOBODY:
        winner = report.winner
    if winner < 0 and task.otherwise != Measure.DRAW:
        winner = _leader(game, facts)
    for number in range(len(game.seats)):
        facts.ranking[number] = int(number != winner) if 0 <= winner < len(game.seats) else DRAW
