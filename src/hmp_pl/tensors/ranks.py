"""What the ranks of a DDP job do together. In a job of one process, each function leaves its argument as it is.

Every rank must make the same calls in the same order.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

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


def moments(samples: Tensor) -> tuple[int, Tensor, Tensor]:
    """The number, mean and variance of all ranks' `samples` [sample]. Those of none are 0."""
    counted = samples if len(samples) else samples.new_zeros(1)
    if counted.is_cpu:  # torch's sums depend on the number of threads
        values = counted.detach().double().numpy()
        centre, variance = counted.new_tensor(values.mean()), counted.new_tensor(values.var())
    else:
        centre, variance = counted.mean(), counted.var(correction=0)
    if count() == 1:
        return len(samples), centre, variance
    table = torch.zeros(count(), 3, dtype=torch.float64)
    table[own()] = torch.tensor([len(samples), float(centre), float(variance)], dtype=torch.float64)
    numbers, means, variances = total(table).T
    shares = numbers / numbers.sum().clamp(min=1)
    centre = shares @ means
    return int(numbers.sum()), centre.to(samples), (shares @ (variances + (means - centre).square())).to(samples)


def divisors(*counts: int) -> list[float]:
    """For sums over this rank's samples, so that averaging the quotients gives the means over all ranks' samples."""
    totals = counts if count() == 1 else total(torch.tensor(counts)).tolist()
    return [max(one, 1) / count() for one in totals]


def average_gradients(parameters: Sequence[Tensor], statistics: list[float]) -> list[float]:
    """Average each `.grad`, and the returned `statistics`, in one exchange.

    Torch's DDP wrapper cannot do this, because each step trains one learner of several, in any number of chunks.
    """
    if count() == 1:
        return statistics
    gradients = [torch.zeros_like(one) if one.grad is None else one.grad for one in parameters]
    # A parameter that no rank used keeps having no gradient, so that the optimiser leaves it alone.
    extras = [gradients[0].new_tensor(one) for one in (statistics, [one.grad is not None for one in parameters])]
    parts = [*(gradient.flatten() for gradient in gradients), *extras]
    *merged, means, use = (total(torch.cat(parts)) / count()).split([len(part) for part in parts])
    for parameter, gradient, values, used in zip(parameters, gradients, merged, use.tolist(), strict=True):
        if used:
            parameter.grad = gradient.copy_(values.view_as(gradient))
    return means.tolist()
