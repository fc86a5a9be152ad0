"""The policy of continuous heads, for acting and for learning alike.

An action is a normal draw, clipped to its bounds. So one at a bound has the probability of the whole tail beyond it,
and any other has its density (Fujita and Maeda, 2018). All is in the environment's units.

A range may be narrow and far from 0, so acting works in double precision. Not every accelerator has that, so learning
gets each action as two single-precision numbers: the nearest one, and the remainder.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.ranges import Ranges

LOG_SPREAD_LIMITS = (-10.0, 5.0)  # only to keep the arithmetic finite
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


def split(values: Array) -> tuple[Array, Array]:
    """The nearest float32 numbers, and what they leave out."""
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = values.astype(np.float32)
        return nearest, np.where(np.isfinite(nearest), values - nearest, 0).astype(np.float32)


def _log_normal_cdf(values: Tensor) -> Tensor:
    """Torch's own is missing on Apple's GPUs, and in single precision its gradient overflows far out in the tail."""
    below, above = -values.clamp(max=0) / math.sqrt(2), values.clamp(min=0) / math.sqrt(2)
    return torch.where(values < 0, (torch.special.erfcx(below) / 2).log() - below.square(), (-above.erfc() / 2).log1p())


class RangeTables(nn.Module):
    """`Ranges` as tensors. Whoever keeps them on its device builds a `ClippedNormal` with no copy from the host."""

    nearest: Tensor
    remainders: Tensor
    columns: Tensor
    heads: Tensor
    discrete_columns: Tensor
    discrete_heads: Tensor

    def __init__(self, ranges: Ranges, *, double: bool = True) -> None:
        super().__init__()
        with np.errstate(divide="ignore", over="ignore"):
            log_width = np.log(ranges.high - ranges.low)
        table = np.stack([ranges.low, ranges.high, ranges.centre, ranges.scale, log_width])
        nearest, remainders = (table, np.zeros_like(table)) if double else split(table)
        places = {name: getattr(ranges, name) for name in ("columns", "heads", "discrete_columns", "discrete_heads")}
        for name, array in {"nearest": nearest, "remainders": remainders, **places}.items():
            self.register_buffer(name, torch.tensor(array), persistent=False)
        self.discrete_sizes = ranges.discrete_sizes


class ClippedNormal:
    """`logits` and `legal` are [..., action], for all heads. All else is [..., continuous head]."""

    def __init__(self, logits: Tensor, legal: Tensor, ranges: Ranges | RangeTables) -> None:
        tables = ranges if isinstance(ranges, RangeTables) else RangeTables(ranges).to(logits.device)
        self.low, self.high, self._centre, scale, self._log_width = tables.nearest
        self._low_remainder, self._high_remainder, self._centre_remainder = tables.remainders[:3]
        first = tables.columns
        self._offset = scale * logits.index_select(-1, first).to(scale.dtype)  # of the mean from the centre
        self.log_spread = scale.log() + logits.index_select(-1, first + 1).clamp(*LOG_SPREAD_LIMITS).to(scale.dtype)
        self.owned = legal.index_select(-1, first + 1)

    @property
    def mean(self) -> Tensor:
        return self._centre + self._offset

    @property
    def spread(self) -> Tensor:
        return self.log_spread.exp()

    def parameters(self) -> Tensor:
        """The mean and the spread on a new last axis, or zeros in a head that the agent lacks."""
        return torch.where(self.owned[..., None], torch.stack([self.mean, self.spread], dim=-1), 0.0)

    def action(self, noise: Tensor | None = None) -> Tensor:
        """For standard normal `noise`, or else the greedy one. It is 0 in a head that the agent lacks."""
        drawn = self.mean if noise is None else self.mean + self.spread * noise
        return torch.where(self.owned, drawn.clamp(self.low, self.high), 0.0)

    def log_prob(self, actions: Tensor, remainders: Tensor | None = None) -> Tensor:
        def beyond(mark: Tensor, remainder: Tensor) -> Tensor:
            return actions - mark if remainders is None else (actions - mark) + (remainders - remainder)

        is_free = self._is_free
        distance = torch.where(is_free, beyond(self._centre, self._centre_remainder) - self._offset, 0.0) / self.spread
        is_high, is_low = beyond(self.high, self._high_remainder) >= 0, beyond(self.low, self._low_remainder) <= 0
        tail = _log_normal_cdf(torch.where(is_high, -distance, distance))
        density = -0.5 * distance.square() - self.log_spread - _LOG_ROOT_TWO_PI
        return torch.where(is_free, torch.where(is_high | is_low, tail, density), 0.0)

    def entropy(self) -> Tensor:
        """That of the normal, up to that of a uniform draw. A wider spread only piles the actions up at the bounds."""
        normal = self.log_spread + 0.5 + _LOG_ROOT_TWO_PI
        return torch.where(self._is_free, normal.minimum(self._log_width), 0.0)

    @property
    def _is_free(self) -> Tensor:
        return self.owned & (self._log_width > -math.inf)
