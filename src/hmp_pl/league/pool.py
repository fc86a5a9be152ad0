"""The pool of opponents: who is in it, how they have fared, and who plays next."""

import copy
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmp_pl import streams
from hmp_pl.league.matchmaking import Standings, chances_by
from hmp_pl.league.ratings import fit_ratings
from hmp_pl.league.settings import MAIN, PoolSettings

CURRENT = 0  # in place of an entry's id: a main learner as it is now
_REMEMBERED_GAMES = 100  # about this many decide a learner's win rate against an entry
_HOPELESS = 0.2  # below this win rate, a main exploiter spends half its games on its target's past selves


def faded_sum(total: float, values: NDArray[Any], remembered: int) -> float:
    """Adds the values in turn, each time fading what came before by one part in `remembered`."""
    fades = (1 - 1 / remembered) ** np.arange(len(values), -1, -1)
    return float(total * fades[0] + (values * fades[1:]).sum())


@dataclass
class Entry:
    id: int  # from 1; never reused
    name: str
    env_steps: int | None  # when the snapshot was taken; None for a script or another run, which is never evicted
    owner: str | None = None  # the learner whose snapshot it is
    rating: float = 0.0
    handicap: float = 0.0  # its chance of a random action while it adapts
    recent: dict[str, list[float]] = field(default_factory=dict)  # each learner's points and games, fading
    uncredited: dict[str, list[float]] = field(default_factory=dict)  # the same since its last snapshot, whole
    points: dict[int, float] = field(default_factory=dict)  # what it scored against each other entry
    # A main exploiter's points and games against the main learner of its day, which is no entry and has no rating.
    against_current: list[float] = field(default_factory=lambda: [0.0, 0.0])

    def win_rate_of(self, learner: str = MAIN) -> float:
        """A draw is half a win, and one draw is assumed, so that a new entry counts as even."""
        points, games = self.recent.get(learner, (0, 0))
        return (points + 0.5) / (games + 1)


class Pool:
    """All of a job's learners draw their opponents from it, and add their games to its one payoff table."""

    def __init__(self, settings: PoolSettings) -> None:
        self.settings = settings
        self.entries: dict[int, Entry] = {}
        self.current = Entry(CURRENT, "current", None)
        self.playing: dict[str, list[int]] = {}  # each learner's worlds are shared out evenly among these
        self._num_added = 0

    def snapshots(self, learner: str = MAIN) -> list[Entry]:
        """Oldest first."""
        return [entry for entry in self.entries.values() if entry.owner == learner]

    def add_player(self, name: str, env_steps: int | None = None, owner: str | None = None) -> Entry:
        self._num_added += 1
        entry = self.entries[self._num_added] = Entry(self._num_added, name, env_steps, owner)
        return entry

    def add_snapshot(self, env_steps: int, learner: str = MAIN) -> Entry:
        """The learner's games since its last snapshot become this one's row of the payoff table."""
        others, parents = list(self.entries.values()), self.snapshots(learner) or self.snapshots()
        snapshot = self.add_player(f"{'self' if learner == MAIN else learner} at {env_steps:,}", env_steps, learner)
        snapshot.rating = parents[-1].rating if parents else 0.0
        snapshot.against_current = self.current.uncredited.pop(learner, snapshot.against_current)
        for other in others:
            points, games = other.uncredited.pop(learner, (0, 0))
            if games:
                snapshot.points[other.id], other.points[snapshot.id] = points, games - points
        # Centred on the old ratings, which so keep what the games against evicted entries showed.
        ratings = fit_ratings(self.payoff(), [entry.rating for entry in self.entries.values()])
        # `pool/rating` is a curve of ratings from different fits. No one entry can anchor them: an old one is seldom
        # played, and a single game would move all the others by hundreds of points.
        if others:
            ratings += np.median([other.rating for other in others] - ratings[:-1])
        for entry, rating in zip(self.entries.values(), ratings.tolist(), strict=True):
            entry.rating = rating
        if len(own := self.snapshots(learner)) > self.settings.capacity:
            self._evict(own)
        return snapshot

    def _evict(self, snapshots: list[Entry]) -> None:
        """Drop the snapshot that leaves the smallest gap in time, so that the pool spans the whole run."""
        times = np.array([entry.env_steps for entry in snapshots])
        evicted = snapshots[1 + int((times[2:] - times[:-2]).argmin()) if len(times) > 2 else 0]
        del self.entries[evicted.id]
        for entry in self.entries.values():
            entry.points.pop(evicted.id, None)

    def record(self, opponent: int, points: ArrayLike, learner: str = MAIN, *, rated: ArrayLike = True) -> None:
        """Notes games in which the learner scored `points`. Only the `rated` ones reach the payoff table."""
        if (entry := self.current if opponent == CURRENT else self.entries.get(opponent)) is None:
            return  # evicted while the episode ran
        new = np.stack(np.broadcast_arrays(np.atleast_1d(points), 1.0))  # points and games
        recent = zip(entry.recent.get(learner, (0, 0)), new, strict=True)
        entry.recent[learner] = [faded_sum(total, values, _REMEMBERED_GAMES) for total, values in recent]
        own = self.settings.learners.get(learner)
        if opponent == CURRENT and not (own and own.role == "main_exploiter"):
            return  # it played itself
        if np.any(rated):
            entry.uncredited[learner] = (entry.uncredited.get(learner, 0) + (new * rated).sum(axis=1)).tolist()
        for one in new[0].tolist() if learner == MAIN and self.settings.adapt_rate else ():
            entry.handicap = min(1.0, max(0.0, entry.handicap + self.settings.adapt_rate * (0.5 - one)))

    def forget(self, learner: str) -> None:
        """Its results so far say nothing about a learner that has been reset."""
        for entry in (self.current, *self.entries.values()):
            entry.recent.pop(learner, None)

    def payoff(self) -> NDArray[np.float64]:
        """[entry, entry]: the points that the row scored against the column."""
        return np.array([[row.points.get(column, 0.0) for column in self.entries] for row in self.entries.values()])

    def chances(self, learner: str = MAIN) -> dict[int, float]:
        """How likely a draw for that learner is to pick each entry, or `CURRENT`."""
        settings, own = self.settings, self.settings.learners.get(learner)
        entries, snapshots = list(self.entries.values()), self.snapshots()
        current_prob, latest_prob = (settings.self_prob, settings.latest_opponent_prob) if snapshots else (0.0, 0.0)
        if own and own.role == "main_exploiter":
            entries, latest_prob = snapshots, 0.0
            current_prob = 0.5 if self.current.win_rate_of(learner) < _HOPELESS else 1.0
        elif own and own.role == "league_exploiter":
            current_prob = latest_prob = 0.0
        standings = Standings(
            names=[entry.name for entry in entries],
            win_rates=np.array([entry.win_rate_of(learner) for entry in entries]),
            ratings=np.array([entry.rating for entry in entries]),
            points=np.array([[row.points.get(column.id, 0.0) for column in entries] for row in entries]),
            latest=[entry.id for entry in entries].index((snapshots or entries)[-1].id),
            priority_power=settings.priority_power,
        )
        chances = (1 - latest_prob) * chances_by(own.matchmaking if own else settings.matchmaking, standings)
        chances[standings.latest] += latest_prob
        of_entries = zip((entry.id for entry in entries), ((1 - current_prob) * chances).tolist(), strict=True)
        return dict(of_entries) | ({CURRENT: current_prob} if current_prob else {})

    def draw(self, seed: int, num_worlds: int, learner: str = MAIN, *, has_mirror: bool = False) -> None:
        """Choose who plays. Evenly spaced draws keep each entry's share of the worlds close to its chance."""
        count, chances = self.settings.at_once, self.chances(learner)
        if has_mirror and self.settings.self_prob < 1:
            chances.pop(CURRENT, None)  # it plays itself in worlds that are set aside for that
        draws = (np.arange(count) + streams.uniform(streams.fold(seed, 0), 1).item()) / count
        if num_worlds % count:  # the first draws get a world more, and must not always be the oldest entries
            draws = np.roll(draws, int(streams.uniform(streams.fold(seed, 1), 1).item() * count))
        cumulative, ids = np.cumsum(list(chances.values())), list(chances)
        picks = np.searchsorted(cumulative / cumulative[-1], draws, side="right")
        self.playing[learner] = [ids[index] for index in picks]

    def standings(self) -> dict[str, Any]:
        """For people. A payoff is the row's share of the points against the column, or None if they never met."""
        points, chances = self.payoff(), self.chances()
        games = points + points.T
        return {
            "entries": [
                {
                    "entry": f"{entry.id}: {entry.name}",
                    "rating": entry.rating,
                    "learner_win_rate": entry.win_rate_of(),
                    "chance": chances[entry.id],
                    "points_against_learner": entry.against_current[0],
                    "games_against_learner": round(entry.against_current[1]),
                }
                for entry in self.entries.values()
            ],
            "payoff": [
                [won / played if played else None for won, played in zip(*row, strict=True)]
                for row in zip(points.tolist(), games.tolist(), strict=True)
            ],
            "games": games.round().astype(int).tolist(),
        }

    def state_dict(self) -> dict[str, Any]:
        return {
            "entries": [asdict(entry) for entry in self.entries.values()],
            "current": asdict(self.current),
            "playing": copy.deepcopy(self.playing),
            "num_added": self._num_added,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        state = copy.deepcopy(state)
        self.entries = {entry["id"]: Entry(**entry) for entry in state["entries"]}
        self.current, self.playing, self._num_added = Entry(**state["current"]), state["playing"], state["num_added"]
