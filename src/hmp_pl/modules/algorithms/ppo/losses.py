"""The terms of the PPO objective. Each is a mean over the samples that `mask` marks, by default all, and 0 for none."""

import math

import torch
from torch import Tensor

from hmp_pl.tensors.shapes import masked_mean


def dual_clip_loss(
    log_ratio: Tensor, advantage: Tensor, *, mask: Tensor | None = None, clip: Tensor | float, dual_clip: float | None
) -> tuple[Tensor, Tensor]:
    """The dual-clip policy loss (Ye et al., 2020), and the share of samples that no clip touched."""
    clip = clip if isinstance(clip, Tensor) else log_ratio.new_full((), clip)
    # Plain PPO has no ceiling when a bad action grows likelier, so one sample can swamp the batch.
    ceiling = math.inf if dual_clip is None else math.log(dual_clip)
    plain = log_ratio.detach()
    if_good, if_bad = plain.clamp(max=clip.log1p()), plain.clamp(min=(-clip).log1p()).clamp(max=ceiling)
    clipped = torch.where(advantage > 0, if_good, if_bad * (advantage < 0))
    is_valid = clipped == plain
    ratio = torch.where(is_valid, log_ratio, clipped).exp()  # a clipped sample has no gradient
    return -_mean(ratio * advantage, mask), _mean(is_valid.float(), mask)


def value_loss(
    value: Tensor,
    returns: Tensor,
    *,
    mask: Tensor | None = None,
    old_value: Tensor | None = None,
    clip: float | None = None,
    huber_delta: float | None = None,
) -> Tensor:
    """With a `clip`, moving further than that from `old_value` gains nothing."""

    def error(predicted: Tensor) -> Tensor:
        if huber_delta is None:
            return 0.5 * (returns - predicted).square()
        return torch.nn.functional.huber_loss(predicted, returns, reduction="none", delta=huber_delta)

    if clip is None or old_value is None:
        return _mean(error(value), mask)
    return _mean(torch.maximum(error(value), error(value.clamp(old_value - clip, old_value + clip))), mask)


def total_loss(
    policy: Tensor, entropy: Tensor, value: Tensor, *, entropy_weight: Tensor, value_weight: Tensor
) -> Tensor:
    """Halved as upstream does, which sets how often the gradient is clipped."""
    return 0.5 * (policy - entropy_weight * entropy + value_weight * value)


def _mean(values: Tensor, mask: Tensor | None) -> Tensor:
    return values.sum() / max(values.numel(), 1) if mask is None else masked_mean(values, mask)
