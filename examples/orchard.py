"""An outside environment: two pickers gather the apples on a small grid.

    hmp-pl train env=pettingzoo env.id=examples.orchard env.kwargs.apples=4

Nothing here knows about hmp_pl.
"""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

MOVES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])
SIZE, SIGHT, STEPS = 5, 4, 12


class Orchard(ParallelEnv):
    def __init__(self, apples=6):
        self.metadata, self.possible_agents, self._num_apples = {"name": "orchard"}, ["picker_0", "picker_1"], apples
        surroundings = spaces.Box(0, 1, (2 * SIGHT + 1, 2 * SIGHT + 1, 2), np.int8)  # apples and pickers
        self._observed = spaces.Dict(observation=surroundings, action_mask=spaces.MultiBinary(len(MOVES)))
        self._moves = spaces.Discrete(len(MOVES))

    def observation_space(self, agent):
        return self._observed

    def action_space(self, agent):
        return self._moves

    def reset(self, seed=None, options=None):
        cells = np.random.default_rng(seed).permutation(list(np.ndindex(SIZE, SIZE)))
        self.agents, self._steps = list(self.possible_agents), 0
        self._places = dict(zip(self.agents, cells, strict=False))
        self._apples = set(map(tuple, cells[2 : 2 + self._num_apples]))
        return self._observe(), {agent: {} for agent in self.agents}

    def step(self, actions):
        self._places = {
            agent: (place + MOVES[actions[agent]]).clip(0, SIZE - 1) for agent, place in self._places.items()
        }
        picked = self._apples & set(map(tuple, self._places.values()))
        self._apples -= picked
        self._steps += 1
        is_bare, is_late = not self._apples, self._steps >= STEPS
        shared = [dict.fromkeys(self.agents, value) for value in (float(len(picked)), is_bare, is_late)]
        result = self._observe(), *shared, {agent: {} for agent in self.agents}
        if is_bare or is_late:
            self.agents = []
        return result

    def _observe(self):
        field = np.zeros((SIZE + 2 * SIGHT, SIZE + 2 * SIGHT, 2), np.int8)
        for channel, places in enumerate((self._apples, self._places.values())):
            for row, column in places:
                field[SIGHT + row, SIGHT + column, channel] = 1
        return {
            agent: {
                "observation": field[place[0] :, place[1] :][: 2 * SIGHT + 1, : 2 * SIGHT + 1],
                "action_mask": ((place + MOVES >= 0) & (place + MOVES < SIZE)).all(axis=1).astype(np.int8),
            }
            for agent, place in self._places.items()
        }


parallel_env = Orchard
