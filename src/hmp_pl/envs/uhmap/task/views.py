"""Who fills the slots of each agent's view: the nearest allies and enemies in range, in a random order."""

import math

from hmp_pl.compiler.language import (
    BLOCK,
    Array,
    Bits,
    Key,
    Long,
    Matrix,
    Short,
    across,
    among,
    bit_if,
    is_among,
    leads,
    meet,
    members,
    own,
    own_bits,
    rare,
    u32,
)
from hmp_pl.compiler.maths import fold, gap2, uniform
from hmp_pl.envs.observation import ABSENT_SLOT, EMPTY_SLOT
from hmp_pl.envs.uhmap.survey import UNRANKED, rank, ranked_uid, surveyed_place
from hmp_pl.envs.uhmap.task.state import Game, Sheet, Team, View
from hmp_pl.envs.uhmap.task.surroundings import see_surroundings
from hmp_pl.envs.uhmap.terrain.shapes import is_hidden


def _insert(ranks: Matrix[Long], count: int, observers: Bits) -> None:
    """Row 0 holds a newcomer for each observer, and the `count` rows after it those that it keeps, nearest first."""
    newcomers = ranks[0]
    for row in range(count, 1, -1):
        kept, nearer = ranks[row], ranks[row - 1]
        for place in across(0, observers):
            kept[place] = min(kept[place], max(nearer[place], newcomers[place]))
    for place in across(0, observers):
        ranks[1][place] = min(ranks[1][place], newcomers[place])


def _offer(game: Game, ranks: Matrix[Long], count: int, observers: Bits, other: int) -> None:
    """Those observers keep the other unit, if it is among their nearest so far."""
    if observers and count:
        gaps, newcomers = game.gaps, ranks[0]
        for place in across(0, observers):
            newcomers[place] = rank(gaps[place], other) if is_among(observers, place) else UNRANKED
        _insert(ranks, count, observers)


def _measure(game: Game, block: int, observers: Bits, other: int) -> Bits:
    """Writes each observer's distance from the other unit, and returns those that have it in range."""
    report, gaps, reach, in_range = game.report, game.gaps, game.task.sight_range, u32(0)
    if len(report.surveyed[0]):
        place = surveyed_place(report, other)
        for uid in across(block, observers):
            gaps[uid & BLOCK - 1] = away = math.sqrt(gap2(surveyed_place(report, uid), place))
            in_range = u32(in_range | bit_if(away <= reach, uid))
    else:
        for uid in among(block, observers):
            gaps[uid & BLOCK - 1] = away = abs(report.distance[uid][other])
            in_range = u32(in_range | bit_if(away <= reach, uid))
    return in_range & observers & ~bit_if(other >> 5 == block, other)


@rare
def _unobstructed(game: Game, block: int, observers: Bits, other: int) -> Bits:
    places = game.report.position
    for uid in among(block, observers):
        observers ^= bit_if(is_hidden(game.terrain, places[uid], places[other]), uid)
    return observers


def _find_nearest(game: Game, block: int, observers: Bits) -> None:
    """All the observers of a block search together, whatever their teams."""
    task, allies, enemies = game.task, game.ally_ranks, game.enemy_ranks
    for row in range(1 + max(task.most_allies, task.most_enemies)):
        for place in across(0, observers):
            allies[row][place] = enemies[row][place] = UNRANKED
    for other in members(game.living):
        in_range = _measure(game, block, observers, other)
        if in_range and game.terrain.stops_sight:
            in_range = _unobstructed(game, block, in_range, other)
        if in_range:
            teammates = task.teams[task.members[other].team].members[block]
            _offer(game, allies, task.most_allies, in_range & teammates, other)
            _offer(game, enemies, task.most_enemies, in_range & ~teammates, other)


def _fill_slots(team: Team, ranks: Matrix[Long], uid: int, slots: Array[Short], first: int, count: int) -> int:
    """Returns how many hold a unit."""
    found = 0
    for slot in range(count):
        ranked = ranks[1 + slot][uid & BLOCK - 1]
        row, is_filled = team.row_of[ranked_uid(ranked)], ranked != UNRANKED
        slots[first + slot], found = row if is_filled else EMPTY_SLOT, found + is_filled
    return found


def _fill_view(game: Game, team: Team, view: View, uid: int) -> None:
    task, slots, agent = game.task, view.views[uid - team.start], game.agents[uid]
    first_object = task.ally_slots + task.enemy_slots
    for slot in range(first_object):
        slots[slot] = ABSENT_SLOT  # which stays for the dead, and beyond a short roster
    for index in range(task.num_objects):
        slots[first_object + index] = len(game.agents) + index
    first_other = first_object + task.num_objects
    for slot in range(first_other, len(slots)):
        slots[slot] = ABSENT_SLOT
    agent.num_allies_seen = agent.num_enemies_seen = 0
    if game.report.alive[uid]:
        slots[0] = uid - team.start
        allies, enemies = min(task.ally_slots, team.end - team.start) - 1, min(task.enemy_slots, len(team.enemy_uids))
        agent.num_allies_seen = _fill_slots(team, game.ally_ranks, uid, slots, 1, allies)
        agent.num_enemies_seen = _fill_slots(team, game.enemy_ranks, uid, slots, task.ally_slots, enemies)
        if len(slots) > first_other:
            see_surroundings(game, uid, slots, first_other)


def fill_views(game: Game, sheet: Sheet, teams: int) -> None:
    for block in range(len(game.living)):
        observers = 0
        for number in among(0, teams):
            observers |= game.task.teams[number].members[block] & game.living[block] & own_bits()
        if observers:
            _find_nearest(game, block, observers)
        for number in among(0, teams):
            for uid in among(block, game.task.teams[number].members[block] & own_bits()):
                _fill_view(game, game.task.teams[number], sheet.views[number], uid)


def _shuffle(slots: Array[Short], first: int, count: int, key: Key, draw: int) -> int:
    """Returns the number of the next draw."""
    for place in range(count - 1, 0, -1):
        other = first + int(uniform(key, draw) * (place + 1))
        slots[first + place], slots[other], draw = slots[other], slots[first + place], draw + 1
    return draw


def shuffle_views(game: Game, team: Team, view: View) -> None:
    """A team's agents take their draws from one stream, in turn."""
    meet()
    if leads():
        draws = 0
        for uid in range(team.start, team.end):
            agent = game.agents[uid]
            agent.first_draw = draws
            draws += max(agent.num_allies_seen - 1, 0) + max(agent.num_enemies_seen - 1, 0)
    meet()
    key = fold(game.seats[team.number].shuffle_key, game.report.steps)
    for uid in own(team.members):
        agent, slots = game.agents[uid], view.views[uid - team.start]
        draw = _shuffle(slots, 1, agent.num_allies_seen, key, agent.first_draw)
        _shuffle(slots, game.task.ally_slots, agent.num_enemies_seen, key, draw)
