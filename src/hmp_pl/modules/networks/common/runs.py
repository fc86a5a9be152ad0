"""Sums and broadcasts over runs of consecutive rows, so that empty slots cost nothing.

Each is the other's gradient. Autograd would use `index_add` for that, which on a CPU is several times slower than
`embedding_bag`.
"""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Runs:
    """A split of some rows into consecutive runs, any of which may be empty."""

    run_of_row: Tensor
    starts: Tensor

    @classmethod
    def of(cls, run_of_row: Tensor, num_runs: int) -> Self:
        """`run_of_row` must never decrease."""
        lengths = torch.bincount(run_of_row, minlength=num_runs)
        return cls(run_of_row, lengths.cumsum(0) - lengths)

    def sum(self, rows: Tensor) -> Tensor:
        """[row, feature] to [run, feature]."""
        return _Sum.apply(rows, self) if rows.requires_grad else _sum(rows, self)

    def spread(self, per_run: Tensor) -> Tensor:
        """[run, feature] to [row, feature]."""
        return _Spread.apply(per_run, self) if per_run.requires_grad else per_run.index_select(0, self.run_of_row)


def _sum(rows: Tensor, runs: Runs) -> Tensor:
    every_row = torch.arange(len(rows), device=rows.device)
    return torch.nn.functional.embedding_bag(every_row, rows.detach().contiguous(), runs.starts, mode="sum")


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, runs: Runs) -> Tensor:
        ctx.runs = runs
        return _sum(rows, runs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient.contiguous().index_select(0, ctx.runs.run_of_row), None


class _Spread(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, per_run: Tensor, runs: Runs) -> Tensor:
        ctx.runs = runs
        return per_run.index_select(0, runs.run_of_row)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _sum(gradient, ctx.runs), None
