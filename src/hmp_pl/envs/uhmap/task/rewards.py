"""What each team of a task is paid. There is no other copy, so an edit to `team_reward` is what both engines pay."""

from dataclasses import dataclass

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.task.settings import RewardSettings
from hmp_pl.envs.uhmap.task.state import DRAW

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
    def ended(self) -> Array:
        """bool [env]. A lost server's episode has no end."""
        return (self.end_reason != _RUNNING) & (self.end_reason != _LOST)


def team_reward(step: Step, values: RewardSettings) -> Array:
    """[env, team]. Every agent of a team gets its team's reward. `values` are those of `env.reward`."""
    reward = for_deaths(step, values)
    if values.flag or values.object_distance:
        reward += for_positions(step, values)
    replaces_step = np.where(step.ranking == DRAW, values.draw_replaces_step, values.outcome_replaces_step)
    return np.where(step.ended[:, None], for_outcome(step, values) + reward * ~replaces_step, reward)


def for_deaths(step: Step, values: RewardSettings) -> Array:
    is_own = np.eye(step.deaths.shape[1], dtype=bool)
    return step.deaths * values.death + step.deaths @ (1.0 - is_own) * values.kill


def for_positions(step: Step, values: RewardSettings) -> Array:
    reward = values.flag * step.flags_held
    if values.object_distance:
        nearest = np.linalg.norm(step.last_seen[:, :, None] - step.object_position[:, None], axis=3).min(axis=2)
        reward = reward + values.object_distance * (nearest[..., None] * step.is_member).sum(axis=1, dtype=float)
    return reward * (step.end_reason != _LOST)[:, None]


def for_outcome(step: Step, values: RewardSettings) -> Array:
    """Each team's reward for the end of an episode. It counts only where there is one."""
    paid = np.array([values.win, values.loss, values.draw], float).take(step.ranking)
    timed_out = step.end_reason == _TIME_UP
    if values.breakout is not None:
        paid[:, 0] = np.where(timed_out, values.breakout * step.broken_out, paid[:, 0])
    if values.clearance is not None:
        paid[:, 0] = np.where(step.wiped_out == 1, values.clearance, paid[:, 0])
    if values.centre:
        to_survivor = step.steps_at_centre.sum(axis=1, keepdims=True) * (step.ranking == 0)
        paid += values.centre * np.where(step.wiped_out[:, None] >= 0, to_survivor, step.steps_at_centre)
    return paid + values.time_out * timed_out[:, None]
