"""Plain operations on tensors, by routes that are several times quicker on a CPU."""

import numpy as np
import torch
from torch import Tensor

from hmp_pl.cpu._rows import copy_rows


def count(mask: Tensor) -> int:
    return int(np.count_nonzero(mask.numpy()) if mask.is_cpu else mask.sum())


def flat_indices(mask: Tensor) -> Tensor:
    """Where it is true."""
    return torch.from_numpy(np.flatnonzero(mask.numpy())) if mask.is_cpu else mask.flatten().nonzero()[:, 0]


def where_true(values: Tensor, mask: Tensor) -> Tensor:
    """`values[mask]`, for two of one shape."""
    return values.flatten() if count(mask) == mask.numel() else values.flatten().index_select(0, flat_indices(mask))


def times(weight: float, term: Tensor) -> Tensor:
    """A weight is usually 1, and each operation costs tens of microseconds, forwards and again backwards."""
    return term if weight == 1 else weight * term


def rows_of(tensors: list[Tensor], rows: Tensor | slice) -> list[Tensor]:
    if isinstance(rows, slice):
        return [one[rows] for one in tensors]
    are_plain = all(one.is_cpu and not one.requires_grad and one.dtype is not torch.bfloat16 for one in tensors)
    if not (are_plain and rows.is_cpu and rows.dtype is torch.int64 and rows.dim() == 1):
        return [one.index_select(0, rows) for one in tensors]
    picked = [one.new_empty((len(rows), *one.shape[1:])) for one in tensors]
    sources, targets = ([one.numpy() for one in some] for some in (tensors, picked))
    copy_rows(sources, targets, source_rows=rows.numpy(), threads=torch.get_num_threads())
    return picked
