"""Numbers that change during a run, in a form that compiled and captured code follows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn


class LiveValues(nn.Module):
    """Holds each number as a tensor that is filled in place. A graph replays a Python number as it first saw it."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("horizon_share", torch.zeros(()), persistent=False)

    def fill(self, values: Mapping[str, Any]) -> None:
        """Takes the floats among `values`."""
        for name, value in values.items():
            if isinstance(value, float):
                if not hasattr(self, name):
                    self.register_buffer(name, self.horizon_share.clone(), persistent=False)
                if isinstance(tensor := getattr(self, name), Tensor):  # unless every module has that name
                    tensor.fill_(value)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Tensor: ...
