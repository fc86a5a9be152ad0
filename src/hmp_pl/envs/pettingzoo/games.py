"""PettingZoo's two interfaces behind one. A step is a joint move in a parallel game and one turn in an AEC game."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from hmp_pl.envs.protocol import Array

Agent = Hashable


@dataclass(frozen=True)
class Frame:
    """A game after a reset or a step. An agent that is neither alive nor truncated has no future."""

    alive: list[Agent]
    to_act: list[Agent]
    observations: Mapping[Agent, Any]  # of the living and the truncated
    infos: Mapping[Agent, Any]
    state: Array | None
    rewards: Mapping[Agent, float] = field(default_factory=dict)
    truncated: list[Agent] = field(default_factory=list)


def read_state(env: Any) -> Array:
    state = env.state()
    if isinstance(state, Mapping | tuple) and hasattr(env, "state_space"):
        state = spaces.flatten(env.state_space, state)
    return np.array(list(state.values()) if isinstance(state, Mapping) else state, np.float32).ravel()


class ParallelGame:
    def __init__(self, env: Any, *, with_state: bool) -> None:
        self.env, self._with_state = env, with_state

    def _state(self, wanted: object) -> Array | None:
        return read_state(self.env) if wanted and self._with_state else None

    def reset(self, seed: int) -> Frame:
        observations, infos = self.env.reset(seed=seed)
        alive = list(self.env.agents)
        return Frame(alive, alive, observations, infos, self._state(alive))

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        observations, rewards, terminated, truncated, infos = self.env.step(dict(actions))
        alive = [agent for agent in self.env.agents if not (terminated.get(agent) or truncated.get(agent))]
        cut = [agent for agent in actions if truncated.get(agent) and not terminated.get(agent)]
        return Frame(alive, alive, observations, infos, self._state(alive or cut), rewards, cut)


class TurnGame(ParallelGame):
    def reset(self, seed: int) -> Frame:
        self.env.reset(seed=seed)
        self._alive: list[Agent] = []
        return self._frame({})

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        (action,) = actions.values()
        self.env.step(action)
        return self._frame(dict(self.env.rewards))

    def _frame(self, rewards: Mapping[Agent, float]) -> Frame:
        env = self.env
        # Each attribute is read once, since it may lie behind several wrappers.
        terminated, truncated, mover = env.terminations, env.truncations, env.agent_selection
        cut = [agent for agent in self._alive if truncated.get(agent) and not terminated.get(agent)]
        # Read now, because the environment forgets an agent once it has had its last turn.
        observations, state = {agent: env.observe(agent) for agent in cut}, self._state(cut)
        self._alive = [agent for agent in env.agents if not (terminated[agent] or truncated[agent])]
        if self._alive and mover not in self._alive:
            mover = self._retire_the_finished()
        if not (alive := self._alive):
            return Frame([], [], observations, {}, state, rewards, cut)
        observations |= {agent: env.observe(agent) for agent in alive}
        return Frame(alive, [mover], observations, env.infos, self._state(alive), rewards, cut)

    def _retire_the_finished(self) -> Agent:
        """Gives them their empty last turns, and returns whose turn it is then."""
        env = self.env
        for _ in range(len(env.agents)):
            env.step(None)
            self._alive = [agent for agent in env.agents if not (env.terminations[agent] or env.truncations[agent])]
            if not self._alive or env.agent_selection in self._alive:
                return env.agent_selection
        raise RuntimeError(f"{env.agent_selection} has finished, and step(None) does not pass the turn on")


def is_turn_based(env: Any) -> bool:
    return hasattr(env, "agent_iter")


def open_game(env: Any, *, with_state: bool) -> ParallelGame:
    return (TurnGame if is_turn_based(env) else ParallelGame)(env, with_state=with_state)
