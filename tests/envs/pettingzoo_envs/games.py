"""Small outside environments whose every step can be worked out by hand. Workers import this, so it needs no torch."""

import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

VECTOR = spaces.Box(-99, 99, (2,))


class Puppet(ParallelEnv):
    """Has the given spaces, shows the given observations and infos for ever, and keeps the actions that it gets."""

    stage = None  # by agent: (observation space, action space, observation, info)
    received = None

    def __init__(self):
        self.possible_agents = list(self.stage)
        Puppet.received = []

    def observation_space(self, agent):
        return self.stage[agent][0]

    def action_space(self, agent):
        return self.stage[agent][1]

    def reset(self, seed=None, options=None):
        self.agents = list(self.stage)
        return tuple({agent: role[column] for agent, role in self.stage.items()} for column in (2, 3))

    def step(self, actions):
        assert all(self.action_space(agent).contains(action) for agent, action in actions.items())
        self.received.append(actions)
        observations, infos = self.reset()
        return observations, dict.fromkeys(self.agents, 1.0), {}, {}, infos


class Lives(ParallelEnv):
    """Each agent sees the step and a draw, and earns its action. `lives` gives its first step, last step and fate."""

    def __init__(self, lives=None, fault=None, folder=None):
        self._lives = lives or {"red_0": [0, 4, "cut"], "red_1": [0, 2, "dies"], "blue_0": [0, 4, "dies"]}
        self.possible_agents, self._fault, self._folder = list(self._lives), fault, folder

    def observation_space(self, agent):
        return VECTOR

    def action_space(self, agent):
        return spaces.Discrete(3)

    def state(self):
        return np.array([10.0 * self._step])

    def reset(self, seed=None, options=None):
        self._rng, self._step, self.agents = np.random.default_rng(seed), 0, []
        return self._advance(), {agent: {} for agent in self.agents}

    def _advance(self):
        listed = self.agents + [agent for agent, life in self._lives.items() if life[0] == self._step]
        self.agents = [agent for agent in listed if self._lives[agent][1] > self._step]
        return {agent: np.array([self._step, self._rng.random()], np.float32) for agent in listed}

    def step(self, actions):
        assert set(actions) == set(self.agents)
        self._step += 1
        self._misbehave()
        observations = self._advance()
        fates = {agent: None if agent in self.agents else self._lives[agent][2] for agent in observations}
        terminated, truncated = ({agent: fate == one for agent, fate in fates.items()} for one in ("dies", "cut"))
        rewards = {"red_0": np.nan} if self._fault == "nan" else dict(actions)
        return observations, rewards, terminated, truncated, {agent: {} for agent in observations}

    def _misbehave(self):
        if self._folder and not (note := Path(self._folder, f"{os.getpid()}.pid")).exists():
            helper = subprocess.Popen(["sleep", "120"])
            note.write_text(f"{os.getpid()} {helper.pid} {'torch' in sys.modules}")
        if self._step == 3:
            if self._fault == "raise":
                raise ZeroDivisionError("the board is on fire")
            if self._fault == "exit":
                os._exit(7)
            if self._fault == "hang":
                time.sleep(120)
            if self._fault == "locked":  # without releasing the GIL
                ctypes.PyDLL(None).sleep(120)


class Nim(AECEnv):
    """Take one or two of five stones; whoever takes the last wins. The mask is in the info."""

    def __init__(self, cut_at=None):
        self.possible_agents, self._cut_at = ["agent_0", "agent_1"], cut_at

    def observation_space(self, agent):
        return spaces.Box(0, 5, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2, start=1)

    def observe(self, agent):
        return np.array([self._stones], np.float32)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self._stones = list(self.possible_agents), "agent_0", 5
        self._announce()

    def step(self, action):
        mover = self.agent_selection
        assert action <= self._stones
        self._stones -= action
        self.agent_selection = self.agents[1 - self.agents.index(mover)]
        self._announce()
        if not self._stones:
            self.rewards = {mover: 1, self.agent_selection: -1}

    def _announce(self):
        self.rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, not self._stones)
        self.truncations = dict.fromkeys(self.agents, self._stones == self._cut_at)
        self.infos = {agent: {"action_mask": np.array([1, self._stones > 1], np.int8)} for agent in self.agents}


def parallel_env(puppet=False, **options):
    return Puppet() if puppet else Lives(**options)


def env(lives=None, **options):
    from pettingzoo.utils import parallel_to_aec

    if lives is None:
        return Nim(**options)
    game = Lives(lives)
    game.metadata, game.render_mode = {}, None
    return parallel_to_aec(game)
