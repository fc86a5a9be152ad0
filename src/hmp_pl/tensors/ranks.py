"""What the ranks of a DDP job do together. In a job of one process, each function leaves its argument as it is.

Every rank must make the same calls in the same order.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from hmp_pl.tensors.shapes import are_fixed

T = TypeVar("T")


def count() -> int:
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1


def own() -> int:
    return distributed.get_rank() if count() > 1 else 0


def is_first() -> bool:
    """The first rank alone evaluates, writes and speaks."""
    return own() == 0


def total(values: Tensor) -> Tensor:
    """The sum over the ranks, bit for bit the same in each. It may overwrite `values`."""
    if count() > 1:
        distributed.all_reduce(values)
    return values


def highest(values: Tensor) -> Tensor:
    if count() > 1:
        distributed.all_reduce(values, distributed.ReduceOp.MAX)
    return values


def everywhere(holds: bool) -> bool:
    return holds if count() == 1 else not total(torch.tensor(int(not holds)))


def mean(value: float) -> float:
    return value if count() == 1 else float(total(torch.tensor(value, dtype=torch.float64))) / count()


def gathered(value: T) -> list[T]:
    """Every rank's, in order."""
    if count() == 1:
        return [value]
    values: list[Any] = [None] * count()
    distributed.all_gather_object(values, value)
    return values


def of_first(value: T) -> T:
    values = [value if is_first() else None]
    if count() > 1:
        distributed.broadcast_object_list(values, src=0)
    return values[0]  # type: ignore[return-value]


def widened(values: Tensor) -> Tensor:
    """The values in float64, for a long sum. Apple's GPUs have only float32."""
    return values.float() if values.device.type == "mps" else values.double()


def moments(values: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
    """The number, mean and variance of all ranks' `values` that `mask` marks. Those of none are 0."""
    mask = torch.ones_like(values, dtype=torch.bool) if mask is None else mask
    if are_fixed(values):
        wide, number = widened(values.detach()), mask.sum()
        centre = wide.where(mask, 0.0).sum() / number.clamp(min=1)
        variance = (wide - centre).where(mask, 0.0).square().sum() / number.clamp(min=1)
    else:  # torch's sums on a CPU depend on the number of threads
        kept = values.detach().double().numpy()[mask.numpy()]
        number = torch.tensor(len(kept))
        centre, variance = torch.tensor([kept.mean(), kept.var()] if len(kept) else [0, 0], dtype=torch.float64)
    if count() > 1:
        table = centre.new_zeros(count(), 3)
        table[own()] = torch.stack([number, centre, variance])
        numbers, means, variances = total(table).T
        number = numbers.sum().long()
        centre = numbers @ means / number.clamp(min=1)
        variance = numbers @ (variances + (means - centre).square()) / number.clamp(min=1)
    return number, centre.to(values.dtype), variance.to(values.dtype)


def average_gradients(parameters: Sequence[Tensor]) -> None:
    """Average each `.grad`, in one exchange.

    Torch's DDP wrapper cannot do this, because each step trains one learner of several, in any number of chunks.
    """
    if count() == 1:
        return
    gradients = [torch.zeros_like(one) if one.grad is None else one.grad for one in parameters]
    # A parameter that no rank used keeps having no gradient, so that the optimiser leaves it alone.
    use = gradients[0].new_tensor([one.grad is not None for one in parameters])
    parts = [*(gradient.flatten() for gradient in gradients), use]
    *merged, use = (total(torch.cat(parts)) / count()).split([len(part) for part in parts])
    for parameter, gradient, values, used in zip(parameters, gradients, merged, use.tolist(), strict=True):
        if used:
            parameter.grad = gradient.copy_(values.view_as(gradient))
