"""Rewards and results of a task, from what the engine reports."""

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.roster import Roster
from hmp_pl.envs.uhmap.settings import ResultSettings, RewardSettings
from hmp_pl.envs.uhmap.world import EndReason, Event, WorldState

DRAW = -1


class Referee:
    def __init__(self, rewards: RewardSettings, result: ResultSettings, roster: Roster, num_envs: int = 1) -> None:
        self._rewards, self._result, self._teams = rewards, result, np.arange(roster.num_teams)
        self._is_member = roster.team[:, None] == self._teams  # [unit, team]
        self._paid_for_death = np.where(self._is_member, rewards.death, rewards.kill)
        self.memory: dict[str, Array] = {}  # saved with the environment
        if rewards.flag or result.otherwise == "flag":
            self.memory["steps_with_flag"] = np.zeros((num_envs, roster.num_teams), np.int64)
        if rewards.object_distance:
            self.memory["last_seen"] = np.zeros((num_envs, len(roster), 3), np.float32)

    def start(self, world: WorldState, started: Array) -> None:
        """New episodes have begun in those worlds."""
        for name, array in self.memory.items():
            array[started] = world.position[started] if name == "last_seen" else 0

    def judge(self, world: WorldState) -> tuple[Array, Array, Array]:
        """The step's rewards [env, team], the worlds that it ended, and their rankings [ended, team]."""
        kinds, subjects = world.events[:, : world.num_events.max()].transpose(2, 0, 1)
        happened = np.arange(kinds.shape[1]) < world.num_events[:, None]
        reward = np.zeros((len(kinds), len(self._teams)))
        deaths = np.nonzero(happened & (kinds == Event.DESTROYED))
        np.add.at(reward, deaths[0], self._paid_for_death[subjects[deaths]])
        if self.memory:
            reward += self._for_positions(world) * (world.end_reason != EndReason.LOST)[:, None]

        ended = np.flatnonzero((happened & (kinds == Event.END_EPISODE)).any(axis=1))
        ranking = self._rank(world, ended)
        outcome = np.where(ranking == 0, self._rewards.win, self._rewards.loss)
        if not self._rewards.outcome_replaces_step:
            outcome = reward[ended] + outcome
        # A draw discards the step's kills: an upstream quirk that shapes results.
        reward[ended] = np.where(ranking == DRAW, self._rewards.draw, outcome)
        return reward, ended, ranking

    def _for_positions(self, world: WorldState) -> Array:
        reward = np.zeros((len(world.alive), len(self._teams)))
        if (steps := self.memory.get("steps_with_flag")) is not None:
            held = (world.flag_team[..., None] == self._teams).sum(axis=1)
            steps += held
            reward += self._rewards.flag * held
        if (places := self.memory.get("last_seen")) is not None:
            np.copyto(places, world.position, where=world.alive[..., None])
            nearest = np.linalg.norm(places[:, :, None] - world.object_position[:, None], axis=3).min(axis=2)
            reward += self._rewards.object_distance * (nearest[..., None] * self._is_member).sum(axis=1, dtype=float)
        return reward

    def _rank(self, world: WorldState, ended: Array) -> Array:
        named = world.winner[ended, None]
        if winners := self._result.winners:
            for row, index in enumerate(ended):
                named[row] = winners.get(world.end_reason_text(index), named[row])
        leads = self._leaders(world, ended)
        if (favoured := self._result.ties_go_to) is not None:
            leads = np.where(leads[:, favoured, None], self._teams == favoured, leads)
        leads = np.where(named >= 0, named == self._teams, leads)
        return np.where(leads.sum(axis=1, keepdims=True) != 1, DRAW, 1 - leads)

    def _leaders(self, world: WorldState, ended: Array) -> Array:
        if self._result.otherwise == "draw":
            return np.zeros((len(ended), len(self._teams)), np.bool_)
        if self._result.otherwise == "flag":
            points = self.memory["steps_with_flag"][ended]
        else:
            living = world.alive[ended, :, None] & self._is_member
            survivors = living.sum(axis=1)
            points = np.where(living, world.hp[ended, :, None], 0).sum(axis=1, dtype=np.float64)
            points[survivors < survivors.max(axis=1, keepdims=True)] = -np.inf
        return points == points.max(axis=1, keepdims=True)
