"""From a segment's arrays to the tensors that a learner takes in."""

import torch
from torch import Tensor

from hmp_pl.datamodules.rollout.acting import make_context, on_device
from hmp_pl.datamodules.rollout.collector import Segment
from hmp_pl.envs.protocol import Array, EnvSpec
from hmp_pl.league.lineups import FRONTIER
from hmp_pl.tensors.clipped_normal import split
from hmp_pl.tensors.records import Context, Rollout


def as_rollout(segment: Segment, spec: EnvSpec, team: int, device: torch.device) -> Rollout:
    def tensor(array: Array) -> Tensor:
        return on_device(array, device)

    skill = segment.skill
    context = make_context(skill.reshape(-1, skill.shape[-1]), spec.teams[team].agent_types, device)
    actions, remainders = split(segment.actions) if spec.teams[team].ranges else (segment.actions, None)
    return Rollout(
        observation=segment.observation.map(tensor),
        context=Context(context.table, context.index.unflatten(0, skill.shape[:2])),
        skill=tensor(skill),
        actions=tensor(actions),
        log_prob=tensor(segment.log_prob),
        reward=tensor(segment.reward),
        terminated=tensor(segment.terminated),
        truncated=tensor(segment.truncated),
        learning=tensor(segment.observation.to_act[:-1] & (segment.policy_id == FRONTIER)),
        resonant=tensor(segment.resonant),
        final_observations={step: final.map(tensor) for step, final in segment.final_observations.items()},
        return_outlives_agent=spec.return_outlives_agent,
        action_remainders=None if remainders is None else tensor(remainders),
    )
