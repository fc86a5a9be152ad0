"""Rewards and results of a battle, from its events."""

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.roster import Roster
from hmp_pl.envs.uhmap.settings import RewardSettings
from hmp_pl.envs.uhmap.world import Event, WorldState

DRAW = -1


class Referee:
    def __init__(self, rewards: RewardSettings, roster: Roster) -> None:
        self._rewards = rewards
        self._is_member = roster.team[:, None] == np.arange(roster.num_teams)  # [unit, team]
        self._paid_for_death = np.where(self._is_member, rewards.death, rewards.kill)

    def judge(self, world: WorldState) -> tuple[Array, Array, Array]:
        """The step's rewards [env, team], the worlds that it ended, and their rankings [ended, team]."""
        kinds, subjects = world.events[:, : world.num_events.max()].transpose(2, 0, 1)
        happened = np.arange(kinds.shape[1]) < world.num_events[:, None]
        reward = np.zeros((len(kinds), self._is_member.shape[1]))
        deaths = np.nonzero(happened & (kinds == Event.DESTROYED))
        np.add.at(reward, deaths[0], self._paid_for_death[subjects[deaths]])

        ended = np.flatnonzero((happened & (kinds == Event.END_EPISODE)).any(axis=1))
        ranking = self._rank(world, ended)
        outcome = np.where(ranking == 0, self._rewards.win, self._rewards.loss)
        # A draw discards the step's kills: an upstream quirk that shapes results.
        reward[ended] = np.where(ranking == DRAW, self._rewards.draw, reward[ended] + outcome)
        return reward, ended, ranking

    def _rank(self, world: WorldState, ended: Array) -> Array:
        living = world.alive[ended, :, None] & self._is_member
        survivors = living.sum(axis=1)
        hp = np.where(living, world.hp[ended, :, None], 0).sum(axis=1, dtype=np.float64)
        hp[survivors < survivors.max(axis=1, keepdims=True)] = -np.inf
        leads = hp == hp.max(axis=1, keepdims=True)
        named = world.winner[ended, None]
        leads = np.where(named >= 0, named == np.arange(leads.shape[1]), leads)
        return np.where(leads.sum(axis=1, keepdims=True) > 1, DRAW, 1 - leads)
