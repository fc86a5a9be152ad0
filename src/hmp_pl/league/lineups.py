"""Who controls each agent, which is drawn once for each episode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmp_pl.league.members import Member
from hmp_pl.league.settings import LeagueSettings

# Policy ids count within a team. Members and a pool's entries count up from 1, and further learners down from -1.
FRONTIER = 0  # the policy being trained, or the only player of a team


@dataclass(frozen=True)
class Casting:
    """How a team's line-ups are drawn. All agents of a type share a controller.

    The worlds take the places in turn. Where the frontier would play, its teammates may get some of the types.
    """

    policy: NDArray[np.int64]  # [place, type], or one column for all types
    skill: NDArray[np.float32]  # likewise: a member's score, and 1 for anyone else
    teammates: Mapping[int, float] = field(default_factory=dict)  # each one's skill, by its id
    frontier_types: int = 0  # how many the frontier always keeps
    frontier_prob: float = 1.0  # the chance that it keeps each other type

    @classmethod
    def spread(cls, policies: ArrayLike = (FRONTIER,)) -> Self:
        """Each policy plays the whole team, in an equal share of the worlds."""
        return cls(np.asarray(policies, np.int64)[:, None], np.ones((1, 1), np.float32))

    @classmethod
    def by_type(cls, policies: Sequence[int], skills: Sequence[float]) -> Self:
        return cls(np.array([policies], np.int64), np.array([skills], np.float32))

    def beside(
        self, members: Sequence[Member], settings: LeagueSettings, num_types: int, *, scores_are_rates: bool = True
    ) -> Self:
        """With a league's members as teammates. Where their scores have no scale, a skill is a place in the league."""
        skills = {
            member.id: member.score if scores_are_rates else place / (len(members) + 1)
            for place, member in list(enumerate(members, start=1))[-settings.newest :]
        }
        kept = settings.types_on_frontier(num_types)
        return replace(self, teammates=skills, frontier_types=kept, frontier_prob=settings.frontier_prob)
