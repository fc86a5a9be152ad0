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

    def take_in(self, rows: Tensor) -> None:
        """[row, feature]. An infinite reading would spoil the statistics for good, so its row is left out."""
        self.update(rows, rows.isfinite().all(dim=1).long())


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
        return self.layer(features)[..., 0] * self.spread + self.mean

    @torch.no_grad()
    def take_in(self, returns: Tensor) -> None:
        number, new_mean, new_variance = ranks.moments(returns)
        if not number:
            return
        rate = _RETURN_RATE if self.started else 1.0
        mean = self.mean.lerp(new_mean, rate)
        old_squares = self.spread.square() + (self.mean - mean).square()
        variance = old_squares.lerp(new_variance + (new_mean - mean).square(), rate)
        spread = variance.sqrt().maximum(1e-2 * mean.abs() + 1e-6)
        if self.started:
            self.layer.weight.mul_(self.spread / spread)
            self.layer.bias.mul_(self.spread).add_(self.mean - mean).div_(spread)
        self.mean.copy_(mean)
        self.spread.copy_(spread)
        self.started.fill_(True)
