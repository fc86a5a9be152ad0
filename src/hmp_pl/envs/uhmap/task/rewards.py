"""What each team of a task is paid. There is no other copy, so an edit to `team_reward` is what both engines pay."""

from dataclasses import dataclass

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.task.results import DRAW, broken_out
from hmp_pl.envs.uhmap.task.settings import RewardSettings
from hmp_pl.envs.uhmap.world import EndReason, WorldState, wipe_out_word


@dataclass(frozen=True)
class Step:
    """What has just happened in a batch of worlds. Those that it ended have not been restarted yet."""

    world: WorldState
    is_member: Array  # bool [unit, team]
    death_world: Array  # [death], in the order of the deaths
    death_uid: Array  # [death]
    ended: Array  # [ended]: the worlds whose episodes are over
    ranking: Array  # [ended, team]: 0 for the winner, 1 for a loser, or DRAW
    memory: dict[str, Array]  # what the referee keeps through an episode


def team_reward(step: Step, values: RewardSettings) -> Array:
    """[env, team]. Every agent of a team gets its team's reward. `values` are those of `env.reward`."""
    reward = for_deaths(step, values)
    if values.flag or values.object_distance:
        reward += for_positions(step, values)
    for index, ranks in zip(step.ended.tolist(), step.ranking.tolist(), strict=True):
        outcome = for_outcome(step, values, index, ranks)
        replaces_step = values.draw_replaces_step if DRAW in ranks else values.outcome_replaces_step
        reward[index] = outcome if replaces_step else reward[index] + outcome
    return reward


def for_deaths(step: Step, values: RewardSettings) -> Array:
    reward = np.zeros((len(step.world.alive), step.is_member.shape[1]))
    np.add.at(reward, step.death_world, np.where(step.is_member[step.death_uid], values.death, values.kill))
    return reward


def for_positions(step: Step, values: RewardSettings) -> Array:
    world = step.world
    reward = values.flag * world.flags_held(step.is_member.shape[1])
    if values.object_distance:
        places = step.memory["last_seen"]
        nearest = np.linalg.norm(places[:, :, None] - world.object_position[:, None], axis=3).min(axis=2)
        reward = reward + values.object_distance * (nearest[..., None] * step.is_member).sum(axis=1, dtype=float)
    return reward * (world.end_reason != EndReason.LOST)[:, None]


def for_outcome(step: Step, values: RewardSettings, index: int, ranks: list[int]) -> list[float]:
    """Each team's reward for the end of one world's episode."""
    world, reason = step.world, step.world.end_reason.item(index)
    paid = [{0: values.win, 1: values.loss, DRAW: values.draw}[rank] for rank in ranks]
    if values.breakout is not None and reason == EndReason.TIME_UP:
        paid[0] = values.breakout * broken_out(world, index, step.is_member[:, 0])
    if values.clearance is not None and world.end_reason_text(index) == wipe_out_word(1):
        paid[0] = values.clearance
    if values.centre:
        steps = step.memory["steps_at_centre"][index]
        steps = steps.sum() * np.equal(ranks, 0) if reason == EndReason.TEAM_DEAD else steps
        paid = (paid + values.centre * steps).tolist()
    return [one + values.time_out for one in paid] if reason == EndReason.TIME_UP else paid
