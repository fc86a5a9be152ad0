"""The numbers that a learner logs. They stay on its device until the update is over."""

import math
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from hmp_pl.errors import RunFailure
from hmp_pl.tensors import ranks

GRADIENT_NORM = "loss/grad_norm"  # it is made NaN when the loss is not finite, so that one number tells of both


def require_finite(is_finite: bool) -> None:
    if not is_finite:
        raise RunFailure("the loss is not finite; try a lower algo.learning_rate")


class Notes:
    def __init__(self) -> None:
        self.of_chunk: list[tuple[str, Tensor]] | None = None  # while a chunk's losses are being computed
        self._unread: list[tuple[Sequence[str], Tensor]] = []
        self._read: defaultdict[str, list[float]] = defaultdict(list)

    def add(self, name: str, value: Tensor | float, device: torch.device) -> None:
        if self.of_chunk is not None:
            number = value.detach() if isinstance(value, Tensor) else torch.full((), float(value), device=device)
            self.of_chunk.append((name, number.to(device, torch.float32).reshape(())))
        elif isinstance(value, Tensor) and not value.is_cpu:
            self.add_all([name], value.reshape(1))
        else:
            self._read[name].append(float(value.detach() if isinstance(value, Tensor) else value))

    def add_all(self, names: Sequence[str], values: Tensor) -> None:
        """Keeps a copy, since a graph overwrites its results."""
        self._unread.append((names, values.detach().to(torch.float32, copy=True)))

    def read(self) -> None:
        """Fetches them from the device in one transfer, and stops the run if any rank's loss was not finite."""
        unread, self._unread = self._unread, []
        numbers = torch.cat([values for _, values in unread]).tolist() if unread else []
        for name, number in zip((name for names, _ in unread for name in names), numbers, strict=True):
            self._read[name].append(number)
        require_finite(ranks.everywhere(math.isfinite(sum(self._read.get(GRADIENT_NORM, ())))))

    def count(self, name: str) -> int:
        return len(self._read.get(name, ())) + sum(name in names for names, _ in self._unread)

    def all(self, name: str) -> list[float]:
        """Those under a name since the last `take`. This waits for the device."""
        self.read()
        return self._read.get(name, [])

    def take(self) -> dict[str, float]:
        """The means since the last call, over all ranks."""
        self.read()
        shares, self._read = ranks.gathered(dict(self._read)), defaultdict(list)
        merged = {name: [one for share in shares for one in share.get(name, ())] for share in shares for name in share}
        return {name: sum(values) / len(values) for name, values in merged.items()}
