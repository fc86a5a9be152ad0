"""A well-behaved game in both interfaces, for tests to change. Workers import this, so it needs no torch."""

import ctypes
import time
from contextlib import suppress

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

SEEN, TWO = spaces.Box(0, 9, (1,)), spaces.Discrete(2)

# From the mover's place, its action and the number of agents to everyone's rewards.
PAY = {
    "own": lambda mover, action, count: [action * (place == mover) for place in range(count)],
    "shared": lambda mover, action, count: [action] * count,
    "zero_sum": lambda mover, action, count: [action * (count - 1 if place == mover else -1) for place in range(count)],
    "pairs": lambda mover, action, count: [action * (-1) ** (place + mover) for place in range(count)],
    "time": lambda mover, action, count: [-1] * count,
}


def _hang(how):
    while True:
        if how == "sleep":
            time.sleep(120)
        elif how == "stubborn":
            with suppress(BaseException):
                time.sleep(120)
        elif how == "locked":  # without releasing the GIL
            libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(64)
            libc.pthread_mutex_lock(mutex)
            libc.pthread_mutex_lock(mutex)


class _Rules:
    """Four steps, in each of which an action is paid by `pay`. Everyone sees the clock."""

    metadata = {"name": "sums"}  # noqa: RUF012
    made = 0

    def __init__(self, agents=("a_0", "a_1"), pay="own", hang=None):
        self.possible_agents = [tuple(agent) if isinstance(agent, list) else agent for agent in agents]
        self._pay, self._hang, self._number = PAY[pay], hang, _Rules.made
        _Rules.made += 1

    def observation_space(self, agent):
        return SEEN

    def action_space(self, agent):
        return TWO

    def observe(self, agent):
        return np.float32([self.clock])

    def pay(self, agent, action):
        return np.array(self._pay(self.possible_agents.index(agent), int(action), len(self.possible_agents)), float)

    def dawdle(self, call):
        """`hang` is the call, the way, and which of this process's games does it."""
        if self._hang and self._hang[0] == call and self._number == self._hang[2]:
            _hang(self._hang[1])


class Joint(_Rules, ParallelEnv):
    def reset(self, seed=None, options=None):
        self.dawdle("reset")
        self.agents, self.clock = list(self.possible_agents), 0
        return {agent: self.observe(agent) for agent in self.agents}, {agent: {} for agent in self.agents}

    def step(self, actions):
        self.dawdle("step")
        self.clock += 1
        rewards = dict(zip(self.possible_agents, sum(self.pay(*move) for move in actions.items()), strict=True))
        self.agents = self.agents if self.clock < 4 else []
        seen, infos = {agent: self.observe(agent) for agent in actions}, {agent: {} for agent in actions}
        return seen, rewards, dict.fromkeys(actions, False), dict.fromkeys(actions, self.clock >= 4), infos


class Turns(_Rules, AECEnv):
    def reset(self, seed=None, options=None):
        self.agents, self.clock, self.agent_selection = list(self.possible_agents), 0, self.possible_agents[0]
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return
        self._cumulative_rewards[mover] = 0.0
        self.rewards = dict(zip(self.agents, self.pay(mover, action).tolist(), strict=True))
        self._accumulate_rewards()
        self.clock += 1
        self.agent_selection = self.agents[self.clock % len(self.agents)]
        self.truncations = dict.fromkeys(self.agents, self.clock >= 4)


VARIANTS = {}  # a test's own classes, by name


def parallel_env(variant=None, **options):
    return VARIANTS.get(variant, Joint)(**options)


def env(variant=None, **options):
    return VARIANTS.get(variant, Turns)(**options)
