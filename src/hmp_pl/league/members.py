"""Admission to the league of past teammates (Fu et al., 2022, Heterogeneous League Training)."""

import itertools
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from hmp_pl.league.settings import LeagueSettings


@dataclass(frozen=True)
class Member:
    id: int  # the number of its registration, from 1; never reused
    score: float
    env_steps: int


class League:
    def __init__(self, settings: LeagueSettings) -> None:
        self.settings = settings
        self.members: list[Member] = []  # by rising score, which is also by age
        self.num_registrations = 0

    def register(self, score: float, env_steps: int) -> Member | None:
        """Offer the present policy. Returns its entry if it is a member afterwards."""
        self.num_registrations += 1
        if self.settings.capacity == 0 or (score == 0 and self.settings.exclude_zero):
            return None
        if self.members and score <= self.members[-1].score:
            return None
        candidate = Member(self.num_registrations, score, env_steps)
        self.members.append(candidate)
        if len(self.members) > self.settings.capacity:
            self._evict()
        return candidate if self.members[-1] == candidate else None

    def _evict(self) -> None:
        """Drop the newer of the two members closest in score, so that the league keeps a spread of skill."""
        gaps = [newer.score - older.score for older, newer in itertools.pairwise(self.members)]
        newer = gaps.index(min(gaps)) + 1
        spared = self.settings.keep_best and newer == len(self.members) - 1
        del self.members[newer - 1 if spared else newer]

    def state_dict(self) -> dict[str, Any]:
        return {"members": [asdict(member) for member in self.members], "num_registrations": self.num_registrations}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.members = [Member(**member) for member in state["members"]]
        self.num_registrations = state["num_registrations"]
