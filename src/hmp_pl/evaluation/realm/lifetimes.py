"""Measures lifetimes in the realm.

The mean age of those who happened to die within some time would leave out the longest lives, and so be lowest for the
best policies. A census chooses its lives by their birth instead, and follows every one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.realm.settings import CensusSettings
from hmp_pl.evaluation.episodes import seeded_torch
from hmp_pl.evaluation.intervals import Estimate


@dataclass(frozen=True)
class Lifetimes:
    """Each array is [world, team]."""

    lives: Array
    ticks: Array  # that they lived in all, each up to the census's greatest age
    outlasted: Array  # how many were still alive at that age
    length: Array  # [world]: ticks until the last was accounted for

    def mean(self, teams: Sequence[int]) -> Estimate:
        return Estimate.ratio(self.ticks[:, teams].sum(axis=1), self.lives[:, teams].sum(axis=1))

    def count(self, teams: Sequence[int]) -> int:
        return int(self.lives[:, teams].sum())

    def outlasted_share(self, teams: Sequence[int]) -> float:
        return float(self.outlasted[:, teams].sum() / self.count(teams))


def take_census(match: Match, plan: Plan, census: CensusSettings, *, seed: int, worlds: int) -> Lifetimes:
    """Of worlds 0 to `worlds` - 1, however many the match holds at a time."""
    count = match.worlds.num_envs
    with seeded_torch(seed):
        batches = [
            _follow_lives(match.start(seed, plan, first), census, first + np.arange(count) < worlds)
            for first in range(0, worlds, count)
        ]
    return Lifetimes(*(np.concatenate(parts)[:worlds] for parts in zip(*batches, strict=True)))


def _follow_lives(match: Match, census: CensusSettings, running: Array) -> tuple[Array, Array, Array, Array]:
    teams = range(len(match.seats))

    def living() -> Array:
        """[world, team, agent]"""
        return np.stack([match.worlds.observe(team).alive.numpy() for team in teams], axis=1)

    ages, followed = np.zeros_like(living(), np.int64), np.zeros_like(living())
    lives, ticks, outlasted = np.zeros((3, *ages.shape[:2]), np.int64)
    length = np.zeros(len(ages), np.int64)
    for tick in range(census.birth_ticks + census.max_age):
        alive = living()
        if tick < census.birth_ticks:
            newborn = alive & (ages == 0)
            lives += newborn.sum(axis=2)
            followed |= newborn
        elif not (running := running & followed.any(axis=(1, 2))).any():
            break
        match.play_only(torch.from_numpy(running))
        died = np.stack([team.terminated.numpy() for team in match.step(match.decide()).teams], axis=1)
        ticks += followed.sum(axis=2)
        length += running
        ages = np.where(died, 0, ages + alive)
        outlasted += (followed & (ages == census.max_age)).sum(axis=2)
        followed &= ~died & (ages < census.max_age)
    return lives, ticks, outlasted, length
