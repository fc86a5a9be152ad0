"""The rules. Each game has one team, one reward and a fixed length, and an agent sees at most which stage it is in."""

from typing import Protocol

import numpy as np

from hmp_pl.envs.protocol import Array


class Game(Protocol):
    num_agents: int
    num_actions: int
    num_stages: int
    length: int
    shows_stage: bool

    def play(self, stage: Array, actions: Array, draw: Array) -> tuple[Array, Array]:
        """The reward and the next stage. `actions` is [env, agent], and `draw` [env] lies in [0, 1)."""


class TwoStep:
    """From the QMIX paper (arXiv 1803.11485). A sum of the agents' values settles for 7, and the best is 8."""

    num_agents, num_actions, num_stages, length, shows_stage = 2, 2, 3, 2, True
    _PAY = np.array([[[0, 0], [0, 0]], [[7, 7], [7, 7]], [[0, 1], [1, 8]]], np.float64)  # [stage, action, action]

    def play(self, stage: Array, actions: Array, draw: Array) -> tuple[Array, Array]:
        return self._PAY[stage, actions[:, 0], actions[:, 1]], 1 + actions[:, 0]


class MathGame:
    """From hmp2g. The best is 7, and takes one agent that acts unlike the rest. Agents that all act alike get 5."""

    num_agents, num_actions, num_stages, length, shows_stage = 40, 10, 7, 7, True
    # At each stage one of three actions is drawn, with the chances 0.5, 0.4 and 0.1, and pays for all who chose it.
    _PAID = np.array([[0, 0, 0], [5, 6, 7], [6, 7, 8], [7, 8, 9], [8, 9, 5], [1, 1, 1], [0, 0, 0]])
    _FOR_ALL = np.array([1, 2, 2, 2, 2, 1, 1], np.float64)
    _FIRST_WITH_DISSENT = 5  # from here on, nothing is paid if everybody agrees

    def play(self, stage: Array, actions: Array, draw: Array) -> tuple[Array, Array]:
        chosen = (actions == self._PAID[stage, np.digitize(draw, [0.5, 0.9])][:, None]).sum(axis=1)
        most = self.num_agents - (stage >= self._FIRST_WITH_DISSENT)
        return np.where(chosen > most, 0.0, self._FOR_ALL[stage] * chosen / most), stage + 1


class Agreement:
    """A team scores when all take the same door, unless a hidden guard is there. He goes where agent 0 last went.

    So the door must be both random and shared. Agents that draw on their own can at best leave the chance to agent 0,
    which then takes the others' door 4 times in 7.
    """

    num_agents, num_actions, num_stages, length, shows_stage = 3, 4, 5, 8, False  # at stage 0 there is no guard yet

    def play(self, stage: Array, actions: Array, draw: Array) -> tuple[Array, Array]:
        door = 1 + actions[:, 0]
        return ((actions == actions[:, :1]).all(axis=1) & (door != stage)).astype(np.float64), door


GAMES: dict[str, Game] = {"two_step": TwoStep(), "math_game": MathGame(), "agreement": Agreement()}
