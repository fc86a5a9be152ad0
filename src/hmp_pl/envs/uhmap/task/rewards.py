"""What each team of a task is paid. There is no other copy, so an edit to `team_reward` is what both engines pay."""

from typing import NamedTuple

import numpy as np

from hmp_pl.envs.uhmap.task.facts import LOST, RUNNING, TIME_UP, Array, Step
from hmp_pl.envs.uhmap.task.reward_terms import term
from hmp_pl.envs.uhmap.task.settings import RewardSettings
from hmp_pl.envs.uhmap.task.state import DRAW
from hmp_pl.errors import UserError


def team_reward(step: Step, values: RewardSettings) -> Array:
    """[env, team]. Every agent of a team gets its team's reward. `values` are those of `env.reward`."""
    xp, reward = step.xp, for_deaths(step, values)
    if values.flag or values.object_distance:
        reward = reward + for_positions(step, values)
    replaces_step = xp.where(step.ranking == DRAW, values.draw_replaces_step, values.outcome_replaces_step)
    return xp.where(step.ended[:, None], for_outcome(step, values) + reward * ~replaces_step, reward)


class Pay(NamedTuple):
    shared: Array  # [env, team]
    own: Array | None  # [env, unit], on top of that, if some term pays single agents

    def of_team(self, team: int, members: slice) -> Array:
        """[env, agent], or [env, 1] if all get the same."""
        shared = self.shared[:, team, None]
        return shared if self.own is None else shared + self.own[:, members]


def pay(step: Step, values: RewardSettings) -> Pay:
    """The task's own reward, and the terms that plugins add to it."""
    shared, own = team_reward(step, values), None
    for name, weight in values.terms.items():
        paid = step.xp.where((step.end_reason == LOST)[:, None], 0.0, weight * term(name, step))
        if step.xp is np and not np.isfinite(paid).all():  # a GPU would have to wait for the answer
            raise UserError(f"the reward '{name}' returned {paid[~np.isfinite(paid)][0]}; it should be finite")
        if paid.shape == shared.shape:
            shared = shared + paid
        else:
            own = paid if own is None else own + paid
    return Pay(shared, own)


def add_up(step: Step, paid: Pay, returns: Array) -> Array:
    """Adds the mean over each team's agents to the `returns` [env, team] of the episodes under way."""
    so_far = returns + paid.shared
    if paid.own is not None:
        so_far = so_far + step.by_team(paid.own) / step.is_member.sum(axis=0)
    returns[...] = step.xp.where((step.end_reason == RUNNING)[:, None], so_far, 0.0)
    return so_far


def for_deaths(step: Step, values: RewardSettings) -> Array:
    deaths = step.real(step.deaths)
    return deaths * values.death + (deaths.sum(axis=1, keepdims=True) - deaths) * values.kill


def for_positions(step: Step, values: RewardSettings) -> Array:
    xp, reward = step.xp, values.flag * step.real(step.flags_held)
    if values.object_distance:
        nearest = xp.amin(xp.linalg.norm(step.position[:, :, None] - step.object_position[:, None], axis=3), axis=2)
        reward = reward + values.object_distance * step.real(nearest[..., None] * step.is_member).sum(axis=1)
    return reward * (step.end_reason != LOST)[:, None]


def for_outcome(step: Step, values: RewardSettings) -> Array:
    """Each team's reward for the end of an episode. It counts only where there is one."""
    xp, won, timed_out = step.xp, step.won, step.end_reason == TIME_UP
    paid = xp.where(won, values.win, xp.where(step.ranking == DRAW, values.draw, values.loss * step.real(~won)))
    if values.breakout is not None:
        paid[:, 0] = xp.where(timed_out, values.breakout * step.real(step.broken_out), paid[:, 0])
    if values.clearance is not None:
        paid[:, 0] = xp.where(step.wiped_out == 1, values.clearance, paid[:, 0])
    if values.centre:
        at_centre = step.real(step.steps_at_centre)
        to_survivor = at_centre.sum(axis=1, keepdims=True) * won
        paid = paid + values.centre * xp.where(step.wiped_out[:, None] >= 0, to_survivor, at_centre)
    return paid + values.time_out * step.real(timed_out[:, None])
