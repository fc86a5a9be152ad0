"""What each team of a task is paid. There is no other copy, so an edit to `team_reward` is what both engines pay.

The facts are numpy's arrays on a CPU, and tensors on a GPU. So these functions use what both share, through `step.xp`.
"""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.task.settings import RewardSettings
from hmp_pl.envs.uhmap.task.state import DRAW

Array = Any  # of either library
_RUNNING, _TIME_UP, _LOST = map(int, (EndReason.RUNNING, EndReason.TIME_UP, EndReason.LOST))  # quicker than enums


@dataclass(frozen=True)
class Step:
    """What has just happened in a batch of worlds, as the referee saw it before any restart."""

    alive: Array  # bool [env, unit]
    died: Array  # bool [env, unit]
    hp: Array  # [env, unit]; -1 for the classes that report none
    last_seen: Array  # [env, unit, 3]: where it is, or was when it was last reported alive
    object_position: Array  # [env, object, 3]
    deaths: Array  # [env, team]
    flags_held: Array  # [env, team]
    steps_at_centre: Array  # [env, team]: over its units and the episode
    ranking: Array  # [env, team]: 0 for the winner, 1 for a loser, or DRAW, as it also is before the end
    end_reason: Array  # [env]
    wiped_out: Array  # [env]: the team, if that ended the episode, or -1
    broken_out: Array  # [env]: at the end, team 0's survivors that are not between its living enemies, along x
    length: Array  # [env]: the episode's steps so far
    is_member: Array  # bool [unit, team]

    @property
    def xp(self) -> Any:
        """The library that the arrays belong to."""
        return np if isinstance(self.alive, np.ndarray) else sys.modules["torch"]

    @property
    def ended(self) -> Array:
        """bool [env]. A lost server's episode has no end."""
        return (self.end_reason != _RUNNING) & (self.end_reason != _LOST)


def team_reward(step: Step, values: RewardSettings) -> Array:
    """[env, team]. Every agent of a team gets its team's reward. `values` are those of `env.reward`."""
    xp, reward = step.xp, for_deaths(step, values)
    if values.flag or values.object_distance:
        reward = reward + for_positions(step, values)
    replaces_step = xp.where(step.ranking == DRAW, values.draw_replaces_step, values.outcome_replaces_step)
    return xp.where(step.ended[:, None], for_outcome(step, values) + reward * ~replaces_step, reward)


def pay(step: Step, values: RewardSettings, returns: Array) -> tuple[Array, Array]:
    """The reward, and the returns with it. `returns` [env, team] add up the rewards of the episodes under way."""
    so_far = returns + (reward := team_reward(step, values))
    returns[...] = step.xp.where((step.end_reason == _RUNNING)[:, None], so_far, 0.0)
    return reward, so_far


def _real(step: Step, counts: Array) -> Array:
    return step.xp.asarray(counts, dtype=step.xp.float64)


def for_deaths(step: Step, values: RewardSettings) -> Array:
    deaths = _real(step, step.deaths)
    return deaths * values.death + (deaths.sum(axis=1, keepdims=True) - deaths) * values.kill


def for_positions(step: Step, values: RewardSettings) -> Array:
    xp, reward = step.xp, values.flag * _real(step, step.flags_held)
    if values.object_distance:
        nearest = xp.amin(xp.linalg.norm(step.last_seen[:, :, None] - step.object_position[:, None], axis=3), axis=2)
        reward = reward + values.object_distance * _real(step, nearest[..., None] * step.is_member).sum(axis=1)
    return reward * (step.end_reason != _LOST)[:, None]


def for_outcome(step: Step, values: RewardSettings) -> Array:
    """Each team's reward for the end of an episode. It counts only where there is one."""
    xp, won, timed_out = step.xp, step.ranking == 0, step.end_reason == _TIME_UP
    paid = xp.where(won, values.win, xp.where(step.ranking == DRAW, values.draw, values.loss * _real(step, ~won)))
    if values.breakout is not None:
        paid[:, 0] = xp.where(timed_out, values.breakout * _real(step, step.broken_out), paid[:, 0])
    if values.clearance is not None:
        paid[:, 0] = xp.where(step.wiped_out == 1, values.clearance, paid[:, 0])
    if values.centre:
        at_centre = _real(step, step.steps_at_centre)
        to_survivor = at_centre.sum(axis=1, keepdims=True) * won
        paid = paid + values.centre * xp.where(step.wiped_out[:, None] >= 0, to_survivor, at_centre)
    return paid + values.time_out * _real(step, timed_out[:, None])
