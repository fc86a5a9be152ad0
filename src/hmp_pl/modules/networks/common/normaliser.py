"""Unreal-MAP's running observation normaliser."""

import torch
from torch import Tensor, nn

from hmp_pl.tensors import ranks
from hmp_pl.tensors.shapes import are_fixed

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
        if not len(self.mean):
            return
        counts = (weights > 0)[:, None]
        extremes = self.mean.new_full((3, len(self.mean)), -torch.inf)
        if are_fixed(rows):
            # A row that does not count becomes a copy of one that does, and so moves no extreme.
            rows = rows.where(counts, rows.index_select(0, weights.argmax()[None])) if len(rows) else rows
            rows = rows.where(counts.any(), 0.0)
        else:
            rows, weights = rows[counts[:, 0]], weights[counts[:, 0]]
        if len(rows):
            found = -rows.amin(dim=0), rows.amax(dim=0), ((rows != 0) & (rows.abs() != 1)).any(dim=0).to(rows.dtype)
            extremes = torch.stack(found).where(counts.any(), extremes)
        negated_lowest, batch_highest, has_other_values = ranks.highest(extremes)

        added = ranks.total(weights.sum())
        self.count.add_(added)
        self.num_updates.add_(added > 0)
        rows, weights = ranks.widened(rows), ranks.widened(weights)
        share = ranks.widened(added) / self.count.clamp(min=1)
        batch_mean = ranks.total(weights @ rows) / added.clamp(min=1)
        batch_variance = ranks.total(weights @ (rows - batch_mean).square()) / added.clamp(min=1)
        shift = batch_mean - self.mean
        variance = (1 - share) * self.variance + share * batch_variance + share * (1 - share) * shift.square()
        self.is_flag.logical_and_(has_other_values <= 0)
        self.mean.copy_(torch.where(self.is_flag, 0.0, self.mean + share * shift))
        self.variance.copy_(torch.where(self.is_flag, 1.0, variance))

        lowest, highest = self.lowest.minimum(-negated_lowest), self.highest.maximum(batch_highest)
        is_exact = self.num_updates <= _EXACT_EXTREMES_UPDATES
        for kept, reached in ((self.lowest, lowest), (self.highest, highest)):
            kept.copy_(reached.where(is_exact, kept.lerp(reached.to(kept.dtype), share.to(kept.dtype))))
