"""Unreal-MAP's running observation normaliser."""

import torch
from torch import Tensor, nn

from hmp_pl.tensors import ranks

_EXACT_EXTREMES_UPDATES = 1000


class Normaliser(nn.Module):
    mean: Tensor
    variance: Tensor
    lowest: Tensor
    highest: Tensor
    is_flag: Tensor  # the feature has only ever been -1, 0 or 1, and is left as it is
    count: Tensor
    num_updates: Tensor

    def __init__(self, num_features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(num_features))
        self.register_buffer("variance", torch.ones(num_features))
        self.register_buffer("lowest", torch.full((num_features,), torch.inf))
        self.register_buffer("highest", torch.full((num_features,), -torch.inf))
        self.register_buffer("is_flag", torch.ones(num_features, dtype=torch.bool))
        self.register_buffer("count", torch.tensor(0))
        self.register_buffer("num_updates", torch.tensor(0))

    def guarded_variance(self) -> Tensor:
        """Widened where the tails are heavy, so that no value seen so far maps beyond 10."""
        reach = torch.maximum(self.highest - self.mean, self.mean - self.lowest)
        guarded = torch.maximum(self.variance, 0.75 * self.variance + (reach / 10).square())
        return torch.where(self.is_flag, 1.0, guarded)

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) / (self.guarded_variance() + 1e-8).sqrt()

    @torch.no_grad()
    def update(self, rows: Tensor, weights: Tensor) -> None:
        """Merge all ranks' `rows` [row, feature], each counted `weights` [row] times, by Chan's formula."""
        device = self.mean.device
        # On the CPU, because not every accelerator has float64.
        rows, weights = rows[weights > 0].cpu().double(), weights[weights > 0].cpu()
        if not (added := int(ranks.total(weights.sum()))):
            return
        self.cpu()
        self.count += added
        self.num_updates += 1
        share = added / int(self.count)
        batch_mean = ranks.total(weights.double() @ rows) / added
        batch_variance = ranks.total(weights.double() @ (rows - batch_mean).square()) / added
        shift = batch_mean - self.mean
        variance = (1 - share) * self.variance + share * batch_variance + share * (1 - share) * shift.square()
        extremes = torch.full((3, len(self.mean)), -torch.inf)
        if len(rows):
            extremes[0], extremes[1] = -rows.amin(dim=0), rows.amax(dim=0)
            extremes[2] = ~((rows == 0) | (rows.abs() == 1)).all(dim=0)
        negated_lowest, batch_highest, has_other_values = ranks.highest(extremes)
        self.is_flag &= has_other_values == 0
        self.mean.copy_(torch.where(self.is_flag, 0.0, self.mean + share * shift))
        self.variance.copy_(torch.where(self.is_flag, 1.0, variance))

        lowest, highest = self.lowest.minimum(-negated_lowest), self.highest.maximum(batch_highest)
        if self.num_updates > _EXACT_EXTREMES_UPDATES:
            lowest, highest = self.lowest.lerp(lowest, share), self.highest.lerp(highest, share)
        self.lowest.copy_(lowest)
        self.highest.copy_(highest)
        self.to(device)
