"""Running statistics that let a network take inputs and returns of any size."""

import torch
from torch import Tensor, nn

from hmp_pl.modules.networks.common.layers import linear
from hmp_pl.modules.networks.common.normaliser import Normaliser
from hmp_pl.tensors import ranks

_BOUND = 10.0
_RETURN_RATE = 0.1  # the weight of the newest segment


class BoundedNormaliser(Normaliser):
    """Never gives more than 10 in size, even before its first update or for a feature that was constant so far."""

    def forward(self, rows: Tensor) -> Tensor:
        if not rows.shape[-1]:
            return rows
        # The floor is relative, so that tiny features keep their detail and rounding in huge ones is not magnified.
        spread = self.guarded_variance().sqrt() + 1e-6 * self.mean.abs() + 1e-20
        return ((rows - self.mean) / spread).clamp_(-_BOUND, _BOUND)

    def take_in(self, rows: Tensor, counts: Tensor | None = None) -> None:
        """Takes those `rows` [row, feature] that `counts` marks. An infinite one would spoil the statistics."""
        finite = rows.isfinite().all(dim=1)
        self.update(rows, (finite if counts is None else finite & counts).long())


class ValueOutput(nn.Module):
    """PopArt (van Hasselt et al., 2016): learns standardised returns, and keeps its outputs when the scale moves."""

    mean: Tensor
    spread: Tensor
    started: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = linear(width, 1, 0.1)
        self.register_buffer("mean", torch.tensor(0.0))
        self.register_buffer("spread", torch.tensor(1.0))
        self.register_buffer("started", torch.tensor(False))

    def forward(self, features: Tensor) -> Tensor:
        return self.layer(features)[..., 0].to(self.spread.dtype) * self.spread + self.mean

    @torch.no_grad()
    def take_in(self, returns: Tensor, valued: Tensor | None = None) -> None:
        number, new_mean, new_variance = ranks.moments(returns, valued)
        rate, has_any = torch.where(self.started, _RETURN_RATE, 1.0), number > 0
        mean = self.mean.lerp(new_mean, rate).where(has_any, self.mean)
        old_squares = self.spread.square() + (self.mean - mean).square()
        variance = old_squares.lerp(new_variance + (new_mean - mean).square(), rate)
        spread = variance.sqrt().maximum(1e-2 * mean.abs() + 1e-6).where(has_any, self.spread)
        weight, bias, keeps_outputs = self.layer.weight, self.layer.bias, self.started & has_any
        weight.mul_(torch.where(keeps_outputs, self.spread / spread, 1.0))
        bias.copy_(torch.where(keeps_outputs, (bias * self.spread + (self.mean - mean)) / spread, bias))
        self.mean.copy_(mean)
        self.spread.copy_(spread)
        self.started.logical_or_(has_any)
