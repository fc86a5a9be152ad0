"""A Gymnasium environment behind PettingZoo's parallel API, whose checks then read the values."""

from typing import Any

import numpy as np

from hmp_pl.envs.outside.actions import first_action
from hmp_pl.envs.outside.contract import Breach, brief, is_mapping, read_flags, read_rewards, require_values
from hmp_pl.envs.outside.games import stated_limit
from hmp_pl.envs.outside.observations import MASK

ByAgent = dict[Any, Any]


def is_listed(value: Any) -> bool:
    return isinstance(value, (list, tuple)) or (isinstance(value, np.ndarray) and value.ndim > 0)


def stepped(env: Any, action: Any) -> Any:
    return require_values(env.step(action), "step()", "observation", "reward", "terminated", "truncated", "info")


class AsParallel:
    """With `several`, each place in the Tuple spaces is an agent. Any end at `time_limit` is a truncation.

    With `trusts_both_flags`, that holds only if the environment reports no truncation there itself.
    """

    def __init__(self, env: Any, *, several: bool, time_limit: int | None, trusts_both_flags: bool) -> None:
        self._env, self._several = env, several
        self._time_limit, self._trusts_both_flags = time_limit, trusts_both_flags
        self.max_steps = max(stated_limit(env), env.spec.max_episode_steps or 0 if env.spec else 0, time_limit or 0)
        self.possible_agents = [f"agent_{index}" for index in range(len(env.action_space) if several else 1)]
        self.agents: list[str] = []
        self.observation_space = self._spaces(env.observation_space).__getitem__
        self.action_space = self._spaces(env.action_space).__getitem__
        self.state = getattr(env.unwrapped, "state", None)  # read only if it is a method
        self.close = env.close

    def _spaces(self, space: Any) -> ByAgent:
        return self._split(space.spaces if self._several else space, "a space")

    def _split(self, value: Any, name: str) -> ByAgent:
        agents = self.possible_agents
        if not self._several:
            return {agents[0]: value}
        if not is_listed(value) or len(value) != len(agents):
            raise Breach(f"{name} should have an entry for each of the {len(agents)} agents, and is {brief(value)}")
        return dict(zip(agents, value, strict=True))

    def _infos(self, info: Any) -> ByAgent:
        if not self._several or is_listed(info):
            return self._split(info, "the info")
        if is_mapping(info) and info.get(MASK) is not None:
            return {agent: {MASK: mask} for agent, mask in self._split(info[MASK], f"the {MASK}").items()}
        return {}

    def _rewards(self, reward: Any) -> ByAgent:
        if is_listed(reward):
            return self._split(reward, "the reward")
        # It is everyone's together, so their shares must add up to it.
        whole = read_rewards(dict.fromkeys(self.agents, reward), self.agents, ())
        return {agent: number / len(whole) for agent, number in whole.items()}

    def _flagged(self, flag: Any, name: str) -> set[Any]:
        if flag is False:
            return set()
        flags = self._split(flag, name) if is_listed(flag) else dict.fromkeys(self.agents, flag)
        return read_flags(flags, name, self.possible_agents, ())

    def reset(self, seed: int) -> tuple[ByAgent, ByAgent]:
        observation, info = require_values(self._env.reset(seed=seed), "reset()", "observation", "info")
        self.agents, self._steps = list(self.possible_agents), 0
        return self._split(observation, "the observation"), self._infos(info)

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        # One that has finished keeps its place in the Tuple.
        joint = tuple(
            actions[agent] if agent in actions else first_action(self.action_space(agent))
            for agent in self.possible_agents
        )
        observation, reward, terminated, truncated, info = stepped(self._env, joint if self._several else joint[0])
        rewards = self._rewards(reward)
        ended, cut = self._flagged(terminated, "terminated"), self._flagged(truncated, "truncated")
        self._steps += 1
        # An environment that reports the truncation itself knows the difference, so its termination is real.
        if self._steps == self._time_limit and not (cut and self._trusts_both_flags):
            ended, cut = set(), ended | cut
        flags = dict.fromkeys(self.agents, False), dict.fromkeys(self.agents, False)
        if ended or cut:
            for agent in self.agents:
                flags[0][agent], flags[1][agent] = agent in ended, agent in cut
            self.agents = [agent for agent in self.agents if agent not in ended and agent not in cut]
        return self._split(observation, "the observation"), rewards, *flags, self._infos(info)
