"""Two tiny games that only a working network can win."""

import numpy as np

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import EnvSpec, EpisodeResults, StepResult, TeamFeedback
from tests.modules.specs import make_spec, numbered


class Toy:
    """One agent, and episodes of `length` steps that pay 100 or -100 at the end."""

    num_envs = 32

    def __init__(self):
        self.spec = EnvSpec((self.team,), "return", return_outlives_agent=False)

    def reset(self, seed, first_world=0):
        self.rng, self.clock = np.random.default_rng(0), 0
        self.deal()

    def blocks(self, **given):
        team, agents = self.team, (self.num_envs, 1)
        empty = {
            "entities": np.zeros((self.num_envs, 0, 0), np.float32),
            "views": np.zeros((*agents, 0), np.int16),
            "state": np.zeros((self.num_envs, 0), np.float32),
            "legal": np.ones((*agents, sum(team.head_sizes)), bool),
            "alive": np.ones(agents, bool),
        }
        return Observation(**empty | given)

    def step(self, actions):
        self.clock = (self.clock + 1) % self.length
        ends = np.full((self.num_envs, 1), self.clock == 0)
        reward = np.where(self.is_right(*actions[0].actions[:, 0].T), 100, -100)[:, None] * ends
        worlds = np.flatnonzero(ends)
        if self.clock == 0:
            self.deal()
        scores, lengths = reward[worlds], np.full(len(worlds), self.length)
        ended = EpisodeResults(worlds, scores, scores, scores < 0, lengths, ("over",) * len(worlds))
        return StepResult((TeamFeedback(reward, ends, ends & False),), ended)


class Errand(Toy):
    """Told to, pick the heavy entity or else the lit cell. Chance is right about one time in eight."""

    length = 1
    team = make_spec(
        numbered(2),
        numbered(3, points_at="slots", used_with=[0]),
        numbered(6, points_at="cells", used_with=[1]),
        rows=3,
        features=1,
        slots=3,
        own=1,
        grid=(1, 2, 3),
    )

    def deal(self):
        self.errand, self.row, self.cell = self.rng.integers([2, 3, 6], size=(self.num_envs, 3)).T
        self.views = self.rng.random((self.num_envs, 3)).argsort()

    def observe(self, team):
        return self.blocks(
            entities=5000 + 1000 * np.eye(3, dtype=np.float32)[self.row, :, None],
            views=self.views[:, None].astype(np.int16),
            own=self.errand[:, None, None].astype(np.float32) / 1000,
            grid=255 * np.eye(6, dtype=np.uint8)[self.cell].reshape(-1, 1, 1, 2, 3),
        )

    def is_right(self, errand, slot, cell):
        picked = self.views[np.arange(self.num_envs), slot]
        return (errand == self.errand) & np.where(errand == 0, picked == self.row, cell == self.cell)


class Recall(Toy):
    """See a sign, wait a turn, see nothing, and then name the sign. Chance is right half the time."""

    length = 4
    team = make_spec(numbered(2), own=1)

    def deal(self):
        self.sign = self.rng.integers(2, size=self.num_envs)

    def observe(self, team):
        own = (2 * self.sign[:, None, None].astype(np.float32) - 1) * (self.clock == 0)
        return self.blocks(own=own, waiting=np.full((self.num_envs, 1), self.clock == 1))

    def is_right(self, named):
        return named == self.sign
