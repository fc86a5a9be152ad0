"""Writes down the orders of a task's built-in scripts as actions, so that their episodes can be saved."""

import numpy as np
from torch import Tensor

from hmp_pl.datamodules.rollout.simulated import SimulatedWorlds
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.envs.uhmap.step import Work
from hmp_pl.envs.uhmap.task.nearest import NearestActions
from hmp_pl.envs.uhmap.task.state import NO_SCRIPT

_ORDER = int(Work.ORDER)


class TranscribedWorlds(SimulatedWorlds):
    """The script's own orders are carried out, but the task remembers the actions that stand for them.

    So the next observation shows a standing order, as it would to a policy that had chosen those actions.
    """

    def __init__(self, env: TaskEnv, team: int) -> None:
        super().__init__(env)
        self._team, self._nearest = team, NearestActions(env.roster, team, env.spec.teams[team].heads[0])
        self.exact = np.ones((env.num_envs, env.roster.team_size(team)), np.bool_)  # of the last step's `actions`

    @property
    def actions(self) -> Tensor:
        """[env, agent, head]: the team's in the last step."""
        return self._actions[self._team]

    def _launch(self, work: int) -> None:
        if work & _ORDER and (scripted := self._sheets.scripts[:, self._team] != NO_SCRIPT).any():
            legal, channel = self.observe(self._team).legal.numpy(), self._env.games.channel
            super()._launch(_ORDER)
            actions, exact = self._nearest(channel.commands, channel.state, legal)
            self.actions.numpy()[scripted, :, 0], self.exact[scripted] = actions[scripted], exact[scripted]
            work ^= _ORDER
        super()._launch(work)
