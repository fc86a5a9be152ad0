"""The optimiser. On a CPU, torch's own takes half as long for our many small tensors as their gradients do."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from hmp_pl.modules import _adam


def _all_plain(parameters: list[Tensor]) -> bool:
    return all(one.is_cpu and one.dtype is torch.float32 and one.is_contiguous() for one in parameters)


def parameters_of(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    """Much quicker than walking the modules."""
    return [weights for group in optimizer.param_groups for weights in group["params"]]


def clip_gradients(parameters: list[Tensor], max_norm: float) -> float:
    """Returns their norm as it was."""
    if _all_plain(parameters):
        return _adam.clip([weights.grad for weights in parameters if weights.grad is not None], max_norm)
    return float(torch.nn.utils.clip_grad_norm_(parameters, max_norm))


class Adam(torch.optim.Adam):
    """Has torch's state, and takes torch's step wherever the compiled one does not apply."""

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        super().__init__(parameters, lr=learning_rate, fused=True)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        if not _all_plain(parameters_of(self)):
            return super().step(closure)
        result = closure() if closure else None
        for group in self.param_groups:
            for weights in group["params"]:
                if (gradient := weights.grad) is None:
                    continue
                if not (state := self.state[weights]):
                    state["step"] = torch.zeros(())
                    state["exp_avg"], state["exp_avg_sq"] = torch.zeros_like(weights), torch.zeros_like(weights)
                beta1, beta2 = group["betas"]
                _adam.update(weights, gradient, state, group["lr"], beta1, beta2, group["eps"])
        return result
