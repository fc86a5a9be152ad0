"""A match's tensors in a checkpoint, where they are arrays on the host whatever the device."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.saved import restore


def saved_tensors(**tensors: Tensor) -> dict[str, Array]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}


def restore_tensors(state: Mapping[str, Any], **tensors: Tensor) -> None:
    """Fills them in place, so that a graph that uses them stays valid."""
    restore(arrays := saved_tensors(**tensors), state)
    for name, tensor in tensors.items():
        tensor.copy_(torch.from_numpy(arrays[name]))
