"""Chooses a team's actions in all its heads, discrete and continuous."""

import torch
from torch import Tensor

from hmp_pl.datamodules.rollout.choosing import Choice, choose
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.tensors.clipped_normal import ClippedNormal


def choose_for(
    spec: TeamSpec,
    logits: Tensor,
    legal: Tensor,
    *,
    greedy: Tensor,
    draws: Tensor,
    resonance: Tensor | None = None,
    lapses: Tensor | None = None,
) -> Choice:
    """`choose`, for any team. For a continuous head, `sampled_from` holds the mean and the spread."""
    resonance = draws.new_zeros(len(draws), 2) if resonance is None else resonance
    if (ranges := spec.ranges) is None:
        return choose(logits, legal, spec.head_sizes, greedy=greedy, draws=draws, resonance=resonance, lapses=lapses)
    choice = Choice(torch.empty_like(draws), torch.empty_like(draws).float(), draws.new_empty(legal.shape))
    if ranges.discrete_sizes:
        heads, columns = ranges.discrete_heads, ranges.discrete_columns
        actions, choice.log_probs[:, heads], choice.sampled_from[:, columns] = choose(
            logits[:, columns],
            legal[:, columns],
            ranges.discrete_sizes,
            greedy=greedy,
            draws=draws[:, heads],
            resonance=resonance,
            lapses=None if lapses is None else lapses[:, heads],
        )
        choice.actions[:, heads] = actions.double()

    heads, pairs, normal = ranges.heads, ranges.columns[:, None] + [0, 1], ClippedNormal(logits, legal, ranges)
    actions = normal.action(torch.special.ndtri(torch.where(greedy[:, None], 0.5, draws[:, heads].clamp(min=2.0**-53))))
    if lapses is not None:
        at_random = torch.from_numpy(ranges.at_random(lapses[:, heads].numpy()))
        actions = torch.where((lapses[:, heads] >= 0) & normal.owned, at_random, actions)
    log_probs = torch.where(logits[:, pairs].isfinite().all(dim=2), normal.log_prob(actions), torch.nan)
    choice.actions[:, heads], choice.log_probs[:, heads] = actions, log_probs.float()
    choice.sampled_from[:, pairs] = normal.parameters()
    return choice
