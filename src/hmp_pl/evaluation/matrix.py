"""The policy matrix: how the frontier does beside each league member, for each split of the unit types."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan
from hmp_pl.evaluation.episodes import play_episodes
from hmp_pl.evaluation.intervals import wilson_interval
from hmp_pl.league.lineups import FRONTIER, Casting
from hmp_pl.league.members import Member
from hmp_pl.tensors.records import Actor

_MOST_TYPES_FOR_ALL_SPLITS = 4


@dataclass(frozen=True)
class Cell:
    member: int | None  # None where the frontier plays every type
    frontier_types: tuple[str, ...]
    win_rate: float
    win_rate_interval: tuple[float, float]
    mean_return: float


@dataclass(frozen=True)
class PolicyMatrix:
    types: tuple[str, ...]
    members: tuple[Member, ...]
    episodes: int  # in each cell; they are the same episodes
    cells: tuple[Cell, ...]

    def columns(self) -> list[str]:
        """Which types the frontier plays."""
        names = ["+".join(split) or "none" for split in frontier_splits(self.types)]
        return [*names[:-1], "all"]

    def rows(self) -> list[list[Cell]]:
        """One for each member. The last column has no member in it, so it is the same in every row."""
        return [[cell for cell in self.cells if cell.member in (member.id, None)] for member in self.members]


def frontier_splits(types: Sequence[str]) -> list[tuple[str, ...]]:
    """Every subset, from none to all. With many types, only those within one type of either end."""
    sizes = range(len(types) + 1) if len(types) <= _MOST_TYPES_FOR_ALL_SPLITS else (0, 1, len(types) - 1, len(types))
    return [split for size in sizes for split in itertools.combinations(types, size)]


def play_matrix(
    match: Match,
    plan: Plan,
    members: Sequence[Member],
    actors: Mapping[int, Actor],
    *,
    team: int,
    seed: int,
    episodes: int,
) -> PolicyMatrix:
    """`plan` gives the frontier and the opponent. Members act greedily, as in training."""
    types = match.worlds.spec.teams[team].type_names
    players = {member.id: NetworkPlayer(actors[member.id], greedy=True) for member in members}
    plan = plan.with_team(team, players={**plan.teams[team].players, **players})

    def play(member: Member | None, split: tuple[str, ...]) -> Cell:
        roles = [(FRONTIER, 1.0) if member is None or name in split else (member.id, member.score) for name in types]
        casting = Casting.by_type(*zip(*roles, strict=True))
        outcomes = play_episodes(match, plan.with_team(team, casting=casting), seed=seed, episodes=episodes)
        wins, mean_return = float(outcomes.score[:, team].sum()), outcomes.returns[:, team].mean()
        interval = wilson_interval(wins, episodes)
        return Cell(member.id if member else None, split, wins / episodes, interval, float(mean_return))

    *mixed, everything = frontier_splits(types)
    cells = [*(play(member, split) for member in members for split in mixed), play(None, everything)]
    return PolicyMatrix(types, tuple(members), episodes, tuple(cells))
