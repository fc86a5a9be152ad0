"""A realm has no episodes, so it reports on each season instead, and goes on."""

import numpy as np

from hmp_pl.envs.protocol import Array, EpisodeResults
from hmp_pl.envs.realm.settings import RealmSettings


def _results(worlds: Array, score: Array, length: Array) -> EpisodeResults:
    """A life's return is its length, and nobody wins."""
    return EpisodeResults(worlds, score, score, np.full(score.shape, -1), length, ("season",) * len(worlds))


class Seasons:
    def __init__(self, settings: RealmSettings) -> None:
        self._ticks, self._shape = settings.season_ticks, (settings.num_envs, settings.populations, settings.share)
        self.elapsed, self.length = np.zeros((2, settings.num_envs), np.int64)
        self.deaths, self.ages = np.zeros((2, *self._shape[:2]), np.int64)
        self._nothing = _results(np.zeros(0, np.int64), np.zeros((0, settings.populations)), np.zeros(0, np.int64))

    @property
    def arrays(self) -> dict[str, Array]:
        return {"elapsed": self.elapsed, "length": self.length, "deaths": self.deaths, "ages": self.ages}

    def begin(self, phases: Array) -> None:
        """First seasons are longer by `phases` [env] of one, so that the realms report at different ticks."""
        self.elapsed[:] = self.deaths[:] = self.ages[:] = 0
        self.length[:] = self._ticks * (1 + phases)

    def count(self, died: Array, outcomes: Array, agents: Array) -> EpisodeResults:
        """The score is the mean age at death; that of the living stands in for a population that lost nobody."""
        dead = np.flatnonzero(died)
        populations = dead // self._shape[2]
        np.add.at(self.deaths.ravel(), populations, 1)
        np.add.at(self.ages.ravel(), populations, outcomes.ravel()["age"][dead].astype(np.int64))
        self.elapsed += 1
        if not len(over := np.flatnonzero(self.elapsed >= self.length)):
            return self._nothing
        living, lost = agents.reshape(self._shape)[over], self.deaths[over] > 0
        totals = np.where(lost, self.ages[over], living["age"].sum(axis=2))
        score = totals / np.where(lost, self.deaths[over], living["alive"].sum(axis=2)).clip(min=1)
        results = _results(over, score, self.elapsed[over])
        self.elapsed[over] = self.deaths[over] = self.ages[over] = 0
        self.length[over] = self._ticks
        return results
