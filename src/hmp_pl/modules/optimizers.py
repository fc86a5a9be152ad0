"""The optimisers, and the clipping of gradients."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from hmp_pl.config.algo import AlgoSettings
from hmp_pl.modules import newton_schulz

_MIN_SIDE = 16  # a thinner matrix has too few directions to even out


def parameters_of(*optimizers: Optimizer) -> list[Tensor]:
    """Much quicker than walking the modules."""
    return [weights for optimizer in optimizers for group in optimizer.param_groups for weights in group["params"]]


def clip_gradients(parameters: list[Tensor], max_norm: Tensor) -> Tensor:
    """Returns their norm as it was. Torch's `clip_grad_norm_` would wait to read `max_norm`."""
    if not (gradients := [weights.grad for weights in parameters if weights.grad is not None]):
        return torch.zeros_like(max_norm)
    norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
    torch._foreach_mul_(gradients, (max_norm / (norm + 1e-6)).clamp(max=1))
    return norm


class Adam(torch.optim.Adam):
    """Torch's own, in its fused form."""

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float, **options: Any) -> None:
        super().__init__(parameters, lr=learning_rate, **{"fused": True, **options})


class _WithAverage(Optimizer):
    """The base of optimisers that keep one running average for each weight, and whose rate may be a tensor."""

    average: str  # its name in the state

    def descend(self, trained: Any, gradients: Any, averages: Any, rate: Tensor, group: dict[str, Any]) -> None:
        raise NotImplementedError

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            if trained := [weights for weights in group["params"] if weights.grad is not None]:
                for weights in trained:
                    if not self.state[weights]:
                        self.state[weights][self.average] = torch.zeros_like(weights)
                averages = [self.state[one][self.average] for one in trained]
                rate = group["lr"] if isinstance(group["lr"], Tensor) else trained[0].new_full((), group["lr"])
                self.descend(trained, [one.grad for one in trained], averages, rate, group)
        return loss


class Muon(_WithAverage):
    """Muon (Jordan et al., 2024). Torch's own works in bfloat16, which takes a CPU 3 to 11 times as long.

    The root mean square of a step is about `scale` times the rate.
    """

    average = "average"

    def __init__(self, matrices: Iterable[Tensor], learning_rate: float, momentum: float, scale: float) -> None:
        super().__init__(matrices, {"lr": learning_rate, "momentum": momentum, "scale": scale})

    def descend(self, trained: Any, gradients: Any, averages: Any, rate: Tensor, group: dict[str, Any]) -> None:
        torch._foreach_lerp_(averages, gradients, 1 - group["momentum"])
        nesterov = torch._foreach_lerp(gradients, averages, group["momentum"])
        for weights, step in zip(trained, newton_schulz.orthogonalise_each(nesterov), strict=True):
            weights.addcmul_(step, rate, value=-group["scale"] * max(weights.shape) ** 0.5)


class RMSprop(_WithAverage):
    """With PyMARL's constants. Torch's own counts its steps on one device or another, by whether it is captured."""

    average = "square_avg"

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        super().__init__(parameters, {"lr": learning_rate, "alpha": 0.99, "eps": 1e-5})

    def descend(self, trained: Any, gradients: Any, averages: Any, rate: Tensor, group: dict[str, Any]) -> None:
        torch._foreach_lerp_(averages, torch._foreach_mul(gradients, gradients), 1 - group["alpha"])
        roots = torch._foreach_add(torch._foreach_sqrt(averages), group["eps"])
        torch._foreach_addcdiv_(trained, torch._foreach_mul(gradients, rate), roots, -1)


def why_not_capturable(optimizers: Sequence[Optimizer]) -> str | None:
    for optimizer in optimizers:
        name, groups = type(optimizer).__name__, optimizer.param_groups
        if optimizer._optimizer_step_pre_hooks or optimizer._optimizer_step_post_hooks:
            return f"the optimiser {name} has a hook"
        is_suited = all(group.get("capturable") or ("capturable" in group and group.get("fused")) for group in groups)
        if not (is_suited or isinstance(optimizer, _WithAverage)):
            return f"the optimiser {name} is neither capturable=True nor Adam or AdamW with fused=True"
    return None


@contextmanager
def capturable(optimizers: Sequence[Optimizer], rates: Sequence[Tensor]) -> Iterator[None]:
    """Within it the groups have these rates. Schedulers, monitors and checkpoints see only the usual floats."""
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    usual: list[Any] = [{name: group[name] for name in ("lr", "capturable") if name in group} for group in groups]
    for group, rate in zip(groups, rates, strict=True):
        group["lr"] = rate
        if "capturable" in group and rate.is_cuda and torch.cuda.is_current_stream_capturing():
            group["capturable"] = True  # which torch demands of a fused optimiser in a graph, and warns of outside
    try:
        yield
    finally:
        for group, options in zip(groups, usual, strict=True):
            group.update(options)


def make_optimizers(parameters: list[Tensor], settings: AlgoSettings) -> list[Optimizer]:
    rate = settings.learning_rate
    if settings.optimizer == "rmsprop":
        return [RMSprop(parameters, rate)]

    def is_for_muon(weights: Tensor) -> bool:
        return settings.optimizer == "muon" and weights.dim() == 2 and min(weights.shape) >= _MIN_SIDE

    rest, wide = [one for one in parameters if not is_for_muon(one)], list(filter(is_for_muon, parameters))
    muon = [Muon(wide, rate, settings.muon_momentum, settings.muon_scale)] if wide else []
    return [Adam(rest, rate), *muon] if rest else list(muon)
