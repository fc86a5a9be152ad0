"""The pool of opponents: who is in it, how they have fared, and who plays next."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmp_pl import streams
from hmp_pl.league.ratings import fit_ratings
from hmp_pl.league.settings import PoolSettings

_REMEMBERED_GAMES = 100  # about this many decide the learner's win rate against an entry


@dataclass
class Entry:
    id: int  # from 1; never reused
    name: str
    env_steps: int | None  # when the snapshot was taken; None for a script or another run, which is never evicted
    rating: float = 0.0
    handicap: float = 0.0  # its chance of a random action while it adapts
    recent: list[float] = field(default_factory=lambda: [0.0, 0.0])  # the learner's points and games, fading
    uncredited: list[float] = field(default_factory=lambda: [0.0, 0.0])  # the same since the last snapshot, whole
    points: dict[int, float] = field(default_factory=dict)  # what it scored against each other entry

    @property
    def learner_win_rate(self) -> float:
        """A draw is half a win, and one draw is assumed, so that a new entry counts as even."""
        return (self.recent[0] + 0.5) / (self.recent[1] + 1)


class Pool:
    def __init__(self, settings: PoolSettings) -> None:
        self.settings = settings
        self.entries: dict[int, Entry] = {}
        self.playing: list[int] = []  # the worlds are shared out evenly among these
        self._num_added = 0

    @property
    def snapshots(self) -> list[Entry]:
        """Oldest first."""
        return [entry for entry in self.entries.values() if entry.env_steps is not None]

    def add_player(self, name: str, env_steps: int | None = None) -> Entry:
        self._num_added += 1
        entry = self.entries[self._num_added] = Entry(self._num_added, name, env_steps)
        return entry

    def add_snapshot(self, env_steps: int) -> Entry:
        """The learner's games since the last snapshot become this one's row of the payoff table."""
        others, rating = list(self.entries.values()), self.snapshots[-1].rating if self.snapshots else 0.0
        snapshot = self.add_player(f"self at {env_steps:,}", env_steps)
        snapshot.rating = rating
        for other in others:
            (points, games), other.uncredited = other.uncredited, [0.0, 0.0]
            if games:
                snapshot.points[other.id], other.points[snapshot.id] = points, games - points
        # Centred on the old ratings, which so keep what the games against evicted entries showed.
        ratings = fit_ratings(self.payoff(), [entry.rating for entry in self.entries.values()])
        # The first entry keeps its rating. That is 0, except in a pool of one, whose first entry changes.
        ratings += next(iter(self.entries.values())).rating - ratings[0]
        for entry, rating in zip(self.entries.values(), ratings.tolist(), strict=True):
            entry.rating = rating
        if len(self.snapshots) > self.settings.capacity:
            self._evict()
        return snapshot

    def _evict(self) -> None:
        """Drop the snapshot that leaves the smallest gap in time, so that the pool spans the whole run."""
        snapshots = self.snapshots
        times = np.array([entry.env_steps for entry in snapshots])
        evicted = snapshots[1 + int((times[2:] - times[:-2]).argmin()) if len(times) > 2 else 0]
        del self.entries[evicted.id]
        for entry in self.entries.values():
            entry.points.pop(evicted.id, None)

    def record(self, opponent: int, points: float, *, rated: bool = True) -> None:
        """Note a game in which the learner scored `points`. Only a `rated` one reaches the payoff table."""
        if (entry := self.entries.get(opponent)) is None:
            return  # evicted while the episode ran
        fade = 1 - 1 / _REMEMBERED_GAMES
        entry.recent = [entry.recent[0] * fade + points, entry.recent[1] * fade + 1]
        if rated:
            entry.uncredited = [entry.uncredited[0] + points, entry.uncredited[1] + 1]
        entry.handicap = min(1.0, max(0.0, entry.handicap + self.settings.adapt_rate * (0.5 - points)))

    def payoff(self) -> NDArray[np.float64]:
        """[entry, entry]: the points that the row scored against the column."""
        return np.array([[row.points.get(column, 0.0) for column in self.entries] for row in self.entries.values()])

    def chances(self) -> NDArray[np.float64]:
        """How likely a draw is to pick each entry. Without snapshots, the latest is the last player."""
        settings = self.settings
        rate = np.array([entry.learner_win_rate for entry in self.entries.values()])
        latest = np.eye(len(rate))[-1]
        weights = {
            "latest": latest,
            "uniform": np.ones_like(rate),
            "prioritised": (1 - rate) ** settings.priority_power,
            "even": rate * (1 - rate),
        }[settings.matchmaking]
        latest_prob = settings.latest_opponent_prob if self.snapshots else 0.0
        return latest_prob * latest + (1 - latest_prob) * weights / weights.sum()

    def draw(self, seed: int, num_worlds: int) -> None:
        """Choose who plays. Evenly spaced draws keep each entry's share of the worlds close to its chance."""
        count = self.settings.at_once
        draws = (np.arange(count) + streams.uniform(streams.fold(seed, 0), 1).item()) / count
        if num_worlds % count:  # the first draws get a world more, and must not always be the oldest entries
            draws = np.roll(draws, int(streams.uniform(streams.fold(seed, 1), 1).item() * count))
        cumulative, ids = self.chances().cumsum(), list(self.entries)
        self.playing = [ids[index] for index in np.searchsorted(cumulative / cumulative[-1], draws, side="right")]

    def state_dict(self) -> dict[str, Any]:
        entries = [asdict(entry) for entry in self.entries.values()]
        return {"entries": entries, "playing": list(self.playing), "num_added": self._num_added}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.entries = {entry["id"]: Entry(**entry) for entry in state["entries"]}
        self.playing, self._num_added = list(state["playing"]), state["num_added"]
