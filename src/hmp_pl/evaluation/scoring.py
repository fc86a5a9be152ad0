"""What it takes to score a kind of environment. `catalogue.py` says which kind is scored how."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.envs.protocol import Array
from hmp_pl.evaluation.contest import Contest
from hmp_pl.evaluation.tournament import Entrant


@dataclass(frozen=True)
class Result:
    document: dict[str, Any]  # what `hmp-pl eval --json` prints
    rows: Iterable[Sequence[object]]  # of the CSV file, the header first
    trajectories: Mapping[str, Array] | None = None  # the player's, if they were asked for


class Scoring(Protocol):
    """A `task` is the settings of the kind that it is registered for."""

    unit: str  # what `--episodes` counts
    default_episodes: int
    default_tournament_episodes: int

    def without_opponent(self, contest: Contest) -> Contest:
        """The contest to play when the user has named no opponent."""

    def score(self, contest: Contest, *, episodes: int, seed: int, keep: bool = False) -> Result:
        """`keep` asks for the trajectories."""

    def metrics(
        self, task: Any, match: Match, plan: Plan, teams: Sequence[int], *, episodes: int, seed: int
    ) -> dict[str, float]:
        """What training logs about `teams` together, with `eval/HEADLINE` among it."""

    def tournament(self, entrants: Sequence[Entrant], task: Any, *, episodes: int, seed: int, sample: bool) -> Any:
        """A dataclass with a list of `players`, best first."""


def describe_contest(contest: Contest, own_teams: Sequence[int], *, episodes: int, seed: int) -> dict[str, Any]:
    """How every result's document begins."""
    opponents = (other.name for team, other in enumerate(contest.teams) if team not in own_teams)
    return {
        "player": contest.player.name,
        "opponent": " and ".join(dict.fromkeys(opponents)) or None,
        "env": contest.task.name,
        "backend": contest.task.backend,
        "side": contest.side,
        "sampled": contest.samples(contest.side),
        "seed": seed,
        "episodes": episodes,
    }
