"""PettingZoo's two interfaces behind one. A step is a joint move in a parallel game and one turn in an AEC game."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from hmp_pl.envs.outside.contract import (
    EVERYONE,
    Agent,
    Breach,
    agent_list,
    attribute,
    by_agent,
    read_flags,
    read_rewards,
    summary,
    unpacked,
)
from hmp_pl.envs.outside.state import read_state
from hmp_pl.envs.protocol import Array

_ENDLESS_STEPS = 10_000  # evaluation waits for whole episodes, so one that may never end is cut here


@dataclass(frozen=True)
class Frame:
    """A game after a reset or a step. An agent that is neither alive nor truncated has no future."""

    alive: list[Agent]
    to_act: list[Agent]
    observations: Mapping[Agent, Any]  # of those to act, and where there are any, of the waiting and the truncated
    infos: Mapping[Agent, Any]
    state: Array | None
    rewards: Mapping[Agent, float] = field(default_factory=dict)
    truncated: list[Agent] = field(default_factory=list)
    interrupted: list[Agent] = field(default_factory=list)  # those of the truncated who would have acted next


def restart(env: Any, seed: int) -> Any:
    if not callable(getattr(env, "reset", None)):
        raise Breach(f"its function should return a PettingZoo environment, and returned a {type(env).__name__}")
    try:
        return env.reset(seed=seed)
    except TypeError as error:
        if "argument 'seed'" in str(error) or "reset() missing" in str(error):
            raise Breach(f"reset must be defined as reset(self, seed=None, options=None) ({error})") from None
        raise


class Game:
    """Keeps track of who is alive, which both interfaces tell by `agents` and two flags."""

    def __init__(self, env: Any, agents: Collection[Agent], state_size: int) -> None:
        self.env, self._known, self._state_size = env, agents, state_size
        self._alive: list[Agent] = []
        self._finished: set[Agent] = set()  # and still in `agents`
        self._last_state: Array | None = None

    def reset(self, seed: int) -> Frame:
        env = self.env
        answer = restart(env, seed)
        self._alive, self._finished = [], set()
        listed = attribute(env, "agents")
        is_shared = listed is getattr(env, "possible_agents", ())
        if is_shared and (lost := [a for a in self._known if a not in listed]):
            raise Breach(f"{lost[0]!r} is gone from possible_agents, since `agents` is the same list; copy it in reset")
        frame = self._first_frame(answer)
        if not frame.alive:
            raise Breach("no agent is alive after reset(), which must refill `agents` and clear the end flags")
        return frame

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        raise NotImplementedError

    def _first_frame(self, answer: Any) -> Frame:
        raise NotImplementedError

    def _call_the_roll(self, terminations: Mapping[Agent, Any], truncations: Mapping[Agent, Any]) -> list[Agent]:
        """Returns those who have just been truncated."""
        before, listed = self._alive, agent_list(self.env, "agents")
        for agent in listed:
            if agent not in self._known:
                raise Breach(f"the agent {agent!r} is not among possible_agents, which must list all that can appear")
        ended = read_flags(terminations, "terminations", self._known, before)
        cut = read_flags(truncations, "truncations", self._known, before) - ended
        if EVERYONE in ended:
            ended |= {*before, *listed} - cut
        elif EVERYONE in cut:
            cut |= {*before, *listed} - ended
        if listed == before and not (ended or cut or self._finished):  # as in most steps
            return []
        over = ended | cut | {agent for agent in self._finished if agent not in terminations}
        self._alive, self._finished = [agent for agent in listed if agent not in over], over.intersection(listed)
        if self._alive != before and (lost := set(before) - over - set(listed)):
            agent = next(agent for agent in before if agent in lost)
            raise Breach(f"{agent!r} left `agents` without being marked in terminations or truncations")
        return [agent for agent in before if agent in cut]

    def _state(self) -> Array | None:
        if self._state_size:
            try:
                self._last_state = read_state(self.env, self._state_size)
            except Breach:
                if self._alive:  # the API promises no state once the episode is over, so the last one stands in
                    raise
        return self._last_state


class ParallelGame(Game):
    def _first_frame(self, answer: Any) -> Frame:
        observations, infos = unpacked(answer, "reset()", "observations", "infos")
        self._call_the_roll({}, {})
        return Frame(self._alive, self._alive, observations, infos, self._state())

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        observations, given, terminations, truncations, infos = unpacked(
            self.env.step(dict(actions)), "step()", "observations", "rewards", "terminations", "truncations", "infos"
        )
        rewards = read_rewards(given, self._known, actions)
        cut = self._call_the_roll(terminations, truncations)
        state = self._state() if self._alive or cut else None
        return Frame(self._alive, self._alive, observations, infos, state, rewards, cut, cut)


class TurnGame(Game):
    def _first_frame(self, answer: Any) -> Frame:
        self._unpaid = set(self._known)
        return self._frame({})

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        (action,) = actions.values()
        self.env.step(action)
        return self._frame(self._rewards())

    def _table(self, name: str) -> Mapping[Agent, Any]:
        return by_agent(attribute(self.env, name), f"`{name}`")

    def _totals(self) -> dict[Agent, float]:
        """What `last()` reports."""
        return read_rewards(getattr(self.env, "_cumulative_rewards", {}), self._known, ())

    def _rewards(self) -> dict[Agent, float]:
        rewards = read_rewards(self._table("rewards"), self._known, self._alive)
        if self._unpaid:
            self._unpaid -= {agent for agent, reward in rewards.items() if reward}
            for agent, total in self._totals().items():
                if total and agent in self._unpaid:
                    raise Breach(
                        f"last() gives {agent!r} a reward of {total:g} that was never in `rewards`, which must hold "
                        "each step's rewards when step() returns"
                    )
        return rewards

    def _glimpse(self, agent: Agent) -> Any:
        """The API promises an observation only to the agent whose turn it is."""
        try:
            return self.env.observe(agent)
        except Exception:
            return None

    def _roll(self) -> list[Agent]:
        return self._call_the_roll(self._table("terminations"), self._table("truncations"))

    def _frame(self, rewards: dict[Agent, float]) -> Frame:
        cut = self._roll()
        # Read now, because the environment forgets an agent once it has had its last turn.
        observations, state = {agent: self._glimpse(agent) for agent in cut}, self._state() if cut else None
        infos, next_mover = dict(self._table("infos")) if cut else {}, attribute(self.env, "agent_selection")
        while (mover := attribute(self.env, "agent_selection")) in self._finished:
            if mover in cut and observations.get(mover) is None:
                observations[mover] = self._glimpse(mover)
            if not self._retire(mover, rewards):
                break
            cut += self._roll()
        if not (alive := self._alive):
            state = self._last_state if state is None else state
            return Frame([], [], observations, infos, state, rewards, cut, [next_mover] if next_mover in cut else [])
        if mover not in alive:
            raise Breach(f"agent_selection is {mover!r}, which is not in `agents`")
        observations |= {agent: self._glimpse(agent) for agent in alive if agent != mover}
        observations[mover] = self.env.observe(mover)
        return Frame(alive, [mover], observations, self._table("infos"), self._state(), rewards, cut)

    def _retire(self, agent: Agent, rewards: dict[Agent, float]) -> bool:
        """Gives it its empty last turn, which may pay the others. A game that is over is forgiven for having none."""
        before, cause = self._totals(), ""
        try:
            self.env.step(None)
        except Exception as error:
            cause = f" ({summary(error)})"
        if cause or agent in self.env.agents:
            if self._alive:
                raise Breach(
                    f"{agent!r} has finished, so its step(None) must remove it from `agents`, as _was_dead_step does"
                    + cause
                )
            return False
        # `rewards` may be left over from the step before, and then the totals have not moved.
        totals = self._totals()
        for other, reward in self._rewards().items():
            if totals.get(other) != before.get(other):
                rewards[other] = rewards.get(other, 0.0) + reward
        return True


def is_turn_based(env: Any) -> bool:
    return hasattr(env, "agent_iter")


def stated_limit(env: Any) -> int:
    """Returns the number of rounds that the environment says an episode may last, or 0 if it does not say."""
    limits = (getattr(getattr(env, "unwrapped", env), name, None) for name in ("max_cycles", "max_steps"))
    return max((int(float(limit)) for limit in limits if isinstance(limit, Real) and math.isfinite(limit)), default=0)


def longest_episode(env: Any, num_agents: int) -> int:
    """Returns the step at which an episode is taken to be endless, which is always after its stated limit."""
    return max(_ENDLESS_STEPS, (stated_limit(env) + 1) * (num_agents if is_turn_based(env) else 1))


def open_game(env: Any, agents: Collection[Agent], state_size: int = 0) -> Game:
    return (TurnGame if is_turn_based(env) else ParallelGame)(env, agents, state_size)
