"""Turns logits into actions for a team with continuous heads, and perhaps discrete ones beside them."""

import numpy as np
import torch

from hmp_pl.datamodules.rollout.choosing import Choice, choose
from hmp_pl.envs.protocol import Array, TeamSpec
from hmp_pl.errors import RunFailure, UserError
from hmp_pl.tensors.clipped_normal import ClippedNormal
from hmp_pl.tensors.records import Resonance


def choose_for(
    spec: TeamSpec,
    logits: Array,
    legal: Array,
    *,
    greedy: Array,
    draws: Array,
    resonance: Resonance | None = None,
    lapses: tuple[Array, Array] | None = None,
) -> Choice:
    """`choose`, for any team. `lapses` marks samples [sample, 1] and gives them their actions [sample, head].

    For a continuous head, `sampled_from` holds the mean and the spread.
    """
    if (ranges := spec.ranges) is None:
        forced = lapses and np.where(*lapses, -1)
        return choose(logits, legal, spec.head_sizes, greedy=greedy, draws=draws, resonance=resonance, forced=forced)
    if resonance:
        raise UserError("resonance has no meaning for continuous actions; leave it out of the learner's exploration")
    if logits.shape != legal.shape:
        raise RunFailure(f"the actor returned logits of shape {logits.shape}; {legal.shape} was expected")
    pairs = ranges.columns[:, None] + [0, 1]
    if not np.isfinite(logits[:, pairs]).all():
        raise RunFailure("the policy's output is not finite; try a lower algo.learning_rate")
    choice = Choice(np.empty(draws.shape), np.empty(draws.shape, np.float32), np.empty(legal.shape))

    if ranges.discrete_sizes:
        heads, columns = ranges.discrete_heads, ranges.discrete_columns
        choice.actions[:, heads], choice.log_probs[:, heads], choice.sampled_from[:, columns] = choose(
            logits[:, columns],
            legal[:, columns],
            ranges.discrete_sizes,
            greedy=greedy,
            draws=draws[:, heads],
            forced=lapses and np.where(lapses[0], lapses[1][:, heads], -1),
        )

    heads, normal = ranges.heads, ClippedNormal(torch.from_numpy(logits), torch.from_numpy(legal), ranges)
    quantiles = np.where(greedy[:, None], 0.5, np.maximum(draws[:, heads], 2.0**-53))
    actions = normal.action(torch.special.ndtri(torch.from_numpy(quantiles))).numpy()
    if lapses:
        actions = np.where(lapses[0], lapses[1][:, heads], actions)
    choice.actions[:, heads], choice.log_probs[:, heads] = actions, normal.log_prob(torch.from_numpy(actions)).numpy()
    choice.sampled_from[:, pairs] = normal.parameters().numpy()
    return choice
