"""Follows what the engine reports, and has each step ranked and paid."""

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.task import rewards
from hmp_pl.envs.uhmap.task.results import rank_teams
from hmp_pl.envs.uhmap.task.roster import Roster
from hmp_pl.envs.uhmap.task.settings import ResultSettings, RewardSettings
from hmp_pl.envs.uhmap.world import Event, WorldState

CENTRE_RADIUS = 1000.0  # on the ground
_DESTROYED, _END_EPISODE = int(Event.DESTROYED), int(Event.END_EPISODE)  # numpy is slow to compare with an enum


class Referee:
    def __init__(
        self,
        values: RewardSettings,
        result: ResultSettings,
        roster: Roster,
        num_envs: int = 1,
        training_values: RewardSettings | None = None,
    ) -> None:
        self._values, self._training_values = both = values, training_values or values
        self._result, self._roster = result, roster
        self._is_member = roster.team[:, None] == np.arange(roster.num_teams)  # [unit, team]
        self.memory: dict[str, Array] = {}  # saved with the environment
        if any(one.flag for one in both) or result.otherwise == "flag":
            self.memory["steps_with_flag"] = np.zeros((num_envs, roster.num_teams), np.int64)
        if any(one.centre for one in both) or result.otherwise == "centre":
            self.memory["steps_at_centre"] = np.zeros((num_envs, roster.num_teams), np.int64)
        if any(one.object_distance for one in both):
            self.memory["last_seen"] = np.zeros((num_envs, len(roster), 3), np.float32)

    def start(self, world: WorldState, started: Array) -> None:
        """New episodes have begun in those worlds."""
        for name, array in self.memory.items():
            array[started] = world.position[started] if name == "last_seen" else 0

    def judge(self, world: WorldState, *, training: bool = False) -> tuple[Array, Array, Array]:
        """The step's rewards [env, team], the worlds that it ended, and their rankings [ended, team]."""
        self._remember(world)
        worlds, kinds, subjects = world.listed_events()
        deaths, ended = kinds == _DESTROYED, worlds[kinds == _END_EPISODE]
        ranking = rank_teams(world, ended, self._result, self._roster, self.memory)
        step = rewards.Step(world, self._is_member, worlds[deaths], subjects[deaths], ended, ranking, self.memory)
        return rewards.team_reward(step, self._training_values if training else self._values), ended, ranking

    def _remember(self, world: WorldState) -> None:
        if (steps := self.memory.get("steps_with_flag")) is not None:
            steps += world.flags_held(self._roster.num_teams)
        if (steps := self.memory.get("steps_at_centre")) is not None:
            near = world.alive & (np.linalg.norm(world.position[..., :2], axis=2) < CENTRE_RADIUS)
            steps += (near[..., None] & self._is_member).sum(axis=1)
        if (places := self.memory.get("last_seen")) is not None:
            np.copyto(places, world.position, where=world.alive[..., None])
