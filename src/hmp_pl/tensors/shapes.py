"""Rows for some of a batch's agents.

A CPU computes a row for each agent that matters. Any other device would have to wait to learn how many those are, so
there every agent gets a row, and masks say which count. `None` in the place of a mask or of indices is every agent.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

COMPACTING_DEVICES = {"cpu"}


def are_fixed(like: Tensor) -> bool:
    """Whether no shape may depend on a value, on the device of this tensor."""
    return like.device.type not in COMPACTING_DEVICES


def marked(agents: Tensor | None) -> Tensor | None:
    """Turns a mask [env, agent] into indices of the two axes flattened. Indices and None stay as they are."""
    return agents.flatten().nonzero()[:, 0] if agents is not None and agents.dtype is torch.bool else agents


def needed(agents: Tensor) -> Tensor | None:
    """The agents to compute rows for, when only those that the mask [env, agent] marks will count."""
    return None if are_fixed(agents) else agents


def pick(block: Tensor, agents: Tensor | None) -> Tensor:
    """From [env, agent, ...] to the rows [sample, ...] of `agents`."""
    samples = marked(agents)
    return block.flatten(0, 1) if samples is None else block.flatten(0, 1).index_select(0, samples)


def place(rows: Tensor, agents: Tensor | None, shape: torch.Size) -> Tensor:
    """From the rows [sample, ...] of `agents` to [env, agent, ...], with zeros for the others."""
    num_envs, num_agents = shape  # `shape.numel()` would fix the number of worlds in an export
    if (samples := marked(agents)) is not None:
        rows = rows.new_zeros(num_envs * num_agents, *rows.shape[1:]).index_copy_(0, samples, rows)
    return rows.unflatten(0, shape)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of the values that the mask marks, or 0 if there are none."""
    return torch.where(mask, values, 0.0).sum() / mask.count_nonzero().clamp(min=1)


def sent(array: np.ndarray, device: torch.device) -> Tensor:
    """The array on a device. A copy to CUDA from memory that is not pinned would wait for all that is queued."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def precision(device: torch.device, *, mixed: bool) -> AbstractContextManager[Any]:
    """The context in which networks run. A graph cannot use autocast's cache of weights."""
    return torch.autocast(device.type, torch.bfloat16, cache_enabled=False) if mixed else nullcontext()
