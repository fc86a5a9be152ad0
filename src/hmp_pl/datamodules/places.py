"""The part of the segments that each learner gets: as a rollout to learn from, and as episodes to report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from torch import Tensor

from hmp_pl.datamodules.rollout.collector import Segment, join_segments
from hmp_pl.datamodules.rollout.worlds import LENGTH, RANKING, RETURN, SCORE
from hmp_pl.envs.protocol import Array, match_points
from hmp_pl.league.lineups import FRONTIER
from hmp_pl.tensors.records import Context, Rollout


def _in_single_precision(segment: Segment) -> tuple[Segment, Tensor | None]:
    """Not every device has more. Also returns what that leaves out of continuous actions."""
    actions, segment = segment.actions, replace(segment, results=segment.results.float())
    if not actions.is_floating_point():
        return segment, None
    return replace(segment, actions=actions.float()), (actions - actions.float()).nan_to_num(0, 0, 0).float()


@dataclass(frozen=True)
class Place:
    """Where a learner plays, among one rank's worlds."""

    team: int
    worlds: slice
    policy: int = FRONTIER
    other_side: slice | None = None  # the worlds in which it also learns from playing the other team
    reward: int | None = None  # which of the plan's other rewards it is paid, if not the task's

    @property
    def num_worlds(self) -> int:
        return self.worlds.stop - self.worlds.start

    def rollout(self, segments: Mapping[int, Segment], agent_types: Tensor, *, return_outlives_agent: bool) -> Rollout:
        """It is on the device of `agent_types`."""
        parts = [segments[self.team].of_worlds(self.worlds)]
        parts += [segments[1 - self.team].of_worlds(self.other_side)] if self.other_side else []
        segment, remainders = _in_single_precision(join_segments(parts))
        segment = segment.map(lambda one: one.to(agent_types.device).contiguous())
        reward = segment.reward if self.reward is None else segment.other_rewards[..., self.reward]
        is_own = segment.policy_of_type[:-1].index_select(2, agent_types) == self.policy
        return Rollout(
            observation=segment.observation,
            context=Context.of(segment.skill, agent_types),
            skill=segment.skill,
            actions=segment.actions,
            log_prob=segment.log_prob,
            reward=reward.contiguous(),
            terminated=segment.terminated,
            truncated=segment.truncated,
            learning=segment.observation.to_act[:-1] & is_own,
            resonant=segment.resonant,
            final_observations=segment.final_observations,
            return_outlives_agent=return_outlives_agent,
            action_remainders=None if remainders is None else remainders.to(agent_types.device),
            takes_part=is_own.any(dim=2, keepdim=True),
        )


@dataclass(frozen=True)
class Episodes:
    """Those that a segment finished, from one learner's side. Each array has a row for each."""

    step: Array  # of the segment, at which it ended
    score: Array
    total_reward: Array
    length: Array
    points: Array  # 1 for a win, a half for a draw
    opponent: Array  # the policy id that played the next team
    opponent_was_greedy: Array  # for this episode only
    policy_of_type: Array
    skill_of_type: Array

    @classmethod
    def of(cls, segment: Segment, worlds: slice) -> Self:
        """This waits for the device."""
        step, world = segment.ended[:, worlds].nonzero(as_tuple=True)
        columns = segment.results, segment.opponent, segment.opponent_was_greedy, segment.policy_of_type, segment.skill
        results, *cast = (column[:, worlds][step, world].cpu().numpy() for column in columns)
        ends = results[:, SCORE], results[:, RETURN], results[:, LENGTH], match_points(results[:, RANKING])
        return cls(step.cpu().numpy(), *ends, *cast)

    @classmethod
    def in_order(cls, shares: Sequence[Self]) -> Self:
        """Those of consecutive shares of the worlds, as one collector would have listed them."""
        columns: list[Any] = [np.concatenate([getattr(one, field.name) for one in shares]) for field in fields(cls)]
        order = columns[0].argsort(kind="stable")
        return cls(*(column[order] for column in columns))

    def __len__(self) -> int:
        return len(self.step)
