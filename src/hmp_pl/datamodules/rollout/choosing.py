"""Turns a network's logits into actions. Edit it freely: the kernel notices, and leaves the work to this code."""

from typing import NamedTuple

import torch
from torch import Tensor

from hmp_pl.datamodules.rollout import choosing_kernel


class Choice(NamedTuple):
    actions: Tensor  # [sample, head]
    log_probs: Tensor  # [sample, head], under the policy without resonance or epsilon; not finite if the policy is not
    sampled_from: Tensor  # [sample, action]: the probabilities with resonance


def choose(
    logits: Tensor,
    legal: Tensor,
    head_sizes: tuple[int, ...],
    *,
    greedy: Tensor,
    draws: Tensor,
    resonance: Tensor,
    lapses: Tensor | None = None,
) -> Choice:
    """`logits` and `legal` are [sample, action], `greedy` is [sample], and `draws` from [0, 1) are [sample, head].

    `resonance` [sample, 2] holds eta and the least probability, and zeros leave the policy as it is. Where `lapses`
    [sample, head] is not negative, it draws one of the legal actions uniformly instead.
    """
    inputs = logits, legal, greedy, draws, resonance, torch.full_like(draws, -1) if lapses is None else lapses
    return Choice(*choosing_kernel.serve(by_head, inputs, head_sizes) or by_head(inputs, head_sizes))


def by_head(inputs: tuple[Tensor, ...], head_sizes: tuple[int, ...]) -> tuple[Tensor, ...]:
    all_logits, all_legal, greedy, draws, resonance, lapses = inputs
    heads = []
    for head, (logits, legal) in enumerate(
        zip(*(one.split(list(head_sizes), 1) for one in (all_logits, all_legal)), strict=True)
    ):
        log_probs = torch.where(legal, logits.double(), -torch.inf).log_softmax(dim=1)
        likeliest = log_probs.argmax(dim=1, keepdim=True)
        probs = resonate(log_probs.exp(), likeliest, eta=resonance[:, :1], min_prob=resonance[:, 1:])
        actions = torch.where(greedy[:, None], likeliest, sample(probs, draws[:, head, None]))
        lapse = lapses[:, head, None]
        actions = torch.where(lapse < 0, actions, sample(legal.double(), lapse))
        heads.append((actions, log_probs.gather(1, actions).float(), probs))
    return tuple(torch.cat(column, dim=1) for column in zip(*heads, strict=True))


def resonate(probs: Tensor, likeliest: Tensor, *, eta: Tensor, min_prob: Tensor) -> Tensor:
    """Lowers the likeliest action's probability `p` to `(p - eta) / (1 - eta)`, and scales the others to match.

    A share `eta` of the episodes is greedy, so this keeps each agent's marginal about the same.
    """
    is_top = torch.arange(probs.shape[1], device=probs.device) == likeliest
    others = torch.where(is_top, 0, probs)
    rest = others.sum(dim=1, keepdim=True)
    top = torch.where(rest > 0, ((1 - rest - eta) / (1 - eta)).maximum(min_prob), 1)
    return torch.where(is_top, top, (1 - top) * others / torch.where(rest > 0, rest, 1))


def sample(weights: Tensor, draws: Tensor) -> Tensor:
    """[sample, 1]: the first action at which the weights add up to more than the draw's share of them all."""
    sums = weights.cumsum(dim=1)
    return ((weights > 0) & (sums > draws * sums[:, -1:])).int().argmax(dim=1, keepdim=True)


choosing_kernel.DEFINITION.remember()
