"""Who controls each agent, drawn once per episode, and the context that tells a network about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmp_pl import streams
from hmp_pl.cpu._rows import distinct_rows
from hmp_pl.league.members import Member
from hmp_pl.league.settings import LeagueSettings

# Policy ids count within a team. League members and the entries of a pool have their own, from 1 up.
FRONTIER = 0  # the policy being trained, or the only player of a team


@dataclass(frozen=True)
class Lineup:
    """One team in a batch of worlds. All agents of a type share a controller."""

    policy_of_type: NDArray[np.int64]  # [env, type]
    skill: NDArray[np.float32]  # [env, type]: a member's score; 1 for anyone else

    @classmethod
    def fixed(cls, num_envs: int, num_types: int, policy: ArrayLike, skill: ArrayLike = 1.0) -> Self:
        return cls(np.full((num_envs, num_types), policy, np.int64), np.full((num_envs, num_types), skill, np.float32))

    def policy_id(self, agent_types: Sequence[int]) -> NDArray[np.int64]:
        """[env, agent]"""
        return self.policy_of_type.take(agent_types, axis=1)

    def skill_seen_by(self, policy: ArrayLike) -> NDArray[np.float32]:
        """Every policy takes itself for the frontier, as it was when it learned."""
        return np.where(self.policy_of_type == policy, np.float32(1), self.skill)


def context_table(skill: NDArray[np.float32], agent_types: Sequence[int]) -> tuple[NDArray[np.float32], NDArray[Any]]:
    """The distinct contexts for `skill` [env, type], and each agent's row among them [env, agent].

    A context is the skill of every type followed by the agent's own type, one-hot.
    """
    num_types = skill.shape[1]
    first, lineup = distinct_rows(skill)
    table = np.empty((len(first), num_types, 2 * num_types), np.float32)
    table[..., :num_types] = skill[first, None]
    table[..., num_types:] = np.eye(num_types)
    return table.reshape(-1, 2 * num_types), lineup[:, None] * num_types + np.asarray(agent_types)


class LineupSampler(Protocol):
    def draw(self, keys: streams.Keys, worlds: NDArray[np.int64]) -> Lineup:
        """One team's line-ups for the episodes that start in `worlds` with these random keys."""


@dataclass(frozen=True)
class FixedSampler:
    lineup: Lineup  # for one world

    def draw(self, keys: streams.Keys, worlds: NDArray[np.int64]) -> Lineup:
        return Lineup.fixed(len(keys), self.lineup.skill.shape[1], self.lineup.policy_of_type, self.lineup.skill)


@dataclass(frozen=True)
class SpreadSampler:
    """Each policy plays the whole team, in an equal share of the worlds."""

    policies: Sequence[int]
    num_types: int

    def draw(self, keys: streams.Keys, worlds: NDArray[np.int64]) -> Lineup:
        return Lineup.fixed(len(keys), self.num_types, np.take(self.policies, worlds[:, None], mode="wrap"))


@dataclass(frozen=True)
class LeagueSampler:
    """The frontier beside its past selves."""

    members: Sequence[Member]
    settings: LeagueSettings
    num_types: int
    scores_are_rates: bool = True  # otherwise they have no scale, and a member's skill is its place in the league

    def draw(self, keys: streams.Keys, worlds: NDArray[np.int64]) -> Lineup:
        num_types, pool = self.num_types, self.members[-self.settings.newest :]
        if not pool:
            return Lineup.fixed(len(keys), num_types, FRONTIER)
        shuffle, coin, pick = np.split(streams.uniform(keys, 3 * num_types), 3, axis=1)
        on_frontier = shuffle.argsort(axis=1) < self.settings.types_on_frontier(num_types)
        on_frontier |= coin < self.settings.frontier_prob
        choice = np.where(on_frontier, 0, 1 + (pick * len(pool)).astype(np.int64))
        ids = np.array([FRONTIER, *(member.id for member in pool)], np.int64)
        skills = np.array([1, *map(self._skill, pool)], np.float32)
        return Lineup(ids[choice], skills[choice])

    def _skill(self, member: Member) -> float:
        return member.score if self.scores_are_rates else (self.members.index(member) + 1) / (len(self.members) + 1)
