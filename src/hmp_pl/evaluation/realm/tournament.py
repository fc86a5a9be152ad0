"""The realm's tournament: the populations of all players share each world, and their lifetimes are compared."""

import itertools
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.envs.realm.settings import MAX_POPULATIONS, RealmSettings
from hmp_pl.errors import UserError
from hmp_pl.evaluation.contest import field_contestant, held_out_seed, open_for_episodes
from hmp_pl.evaluation.realm.lifetimes import Lifetimes, take_census
from hmp_pl.evaluation.tournament import Entrant, refuse_repeats
from hmp_pl.runs.players import Contestant, populations_of

Interval = tuple[float, float] | None  # None from a single realm


@dataclass(frozen=True)
class Survival:
    player: str
    lifetime: float
    lifetime_interval: Interval
    lives: int
    outlasted_share: float


@dataclass(frozen=True)
class Lead:
    """By how many ticks `player` outlives `opponent`."""

    player: str
    opponent: str
    ticks: float
    interval: Interval


@dataclass(frozen=True)
class MergedRealm:
    episodes: int  # realms
    populations: int  # of each player
    population_size: int
    max_age: int
    players: list[Survival]  # best first
    pairs: list[Lead]
    notes: list[str]


def play_merged_realm(
    entrants: Sequence[Entrant], task: RealmSettings, *, episodes: int, seed: int, sample: bool
) -> MergedRealm:
    """Every player gets as many populations, so as many births and as much room. One that has fewer repeats them."""
    firsts = [next(iter(entrant.contestants.values())) for entrant in entrants]
    own = [populations_of(first) for first in firsts]
    each = min(max(map(len, own)), min(task.cap, task.census.birth_ticks, MAX_POPULATIONS) // len(entrants))
    if not each:
        raise UserError(f"this realm has no room for {len(entrants)} players; give --env one with a larger env.cap")
    seats: list[Contestant] = [fielded[turn % len(fielded)] for turn in range(each) for fielded in own]
    size = task.cap // len(seats)
    merged = task.with_values({"populations": len(seats), "cap": size * len(seats), "draw_cap": False, "num_envs": 1})
    with closing(open_for_episodes(merged, episodes)) as env:
        players = [
            field_contestant(one, env.spec, team, task.name, greedy=not sample) for team, one in enumerate(seats)
        ]
        refuse_repeats(entrants, [{0: player} for player in players[: len(entrants)]])
        taken = take_census(Match.on(env), Plan.of(players), task.census, seed=held_out_seed(seed), worlds=episodes)

    teams = {entrant.name: range(place, len(seats), len(entrants)) for place, entrant in enumerate(entrants)}
    standings = sorted((_survival(name, teams[name], taken) for name in teams), key=lambda one: -one.lifetime)
    leads = []
    for player, opponent in itertools.permutations([one.player for one in standings], 2):
        lead = taken.mean(teams[player]).minus(taken.mean(teams[opponent]))
        leads.append(Lead(player, opponent, lead.value, lead.interval))
    notes = [
        f"'{entrant.name}' has room for only {each} of its {len(fielded)} populations."
        for entrant, fielded in zip(entrants, own, strict=True)
        if len(fielded) > each
    ]
    return MergedRealm(episodes, each, size, task.census.max_age, standings, leads, notes)


def _survival(name: str, teams: Sequence[int], taken: Lifetimes) -> Survival:
    mean = taken.mean(teams)
    return Survival(name, mean.value, mean.interval, taken.count(teams), taken.outlasted_share(teams))
