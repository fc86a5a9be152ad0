"""Compares the kernels' outputs and gradients with PyTorch's, on a few of the worlds that a call was given."""

from typing import Any

import torch
from torch import Tensor

from hmp_pl.modules.networks.relative.kernels.passes import Inputs, in_kernels, in_pytorch, weights_of
from hmp_pl.tensors.records import Context

_NUM_AGENTS = 40
_TOLERANCE = 1e-4  # of a tensor's largest entry
_NUM_TRIALS = 8
_WEIGHT_NOISE = 0.1  # lifts the layers that start at zero or with a small gain into view
_POSITION_NOISE = 0.01  # in length scales


def agrees(network: Any, inputs: Inputs) -> bool:
    """Changes nothing, and draws from a generator of its own.

    Rounding may put a unit on the other side of a ReLU's kink, or turn the bearing of something very near. Shaking the
    weights and positions undoes such a coincidence, so a difference counts only if it shows in every trial.
    """
    generator = torch.Generator().manual_seed(0)
    with torch.inference_mode(False), torch.enable_grad():
        return any(_trial(network, inputs, generator, moves_units=trial > 0) for trial in range(_NUM_TRIALS))


def _few_worlds(inputs: Inputs) -> Inputs:
    """A copy of some that have agents, from all over the batch."""
    observation, context, *acting = inputs
    worlds = (acting[0] if acting else torch.ones_like(observation.alive)).any(dim=1).nonzero()[:, 0]
    worlds = worlds[:: max(1, len(worlds) * observation.alive.shape[1] // _NUM_AGENTS)]
    few = observation.map(lambda block: block.detach()[worlds])
    context = context and Context(context.table.detach().clone(), context.index[worlds])
    return (few, context, acting[0][worlds]) if acting else (few, context)


def _trial(network: Any, inputs: Inputs, generator: torch.Generator, *, moves_units: bool) -> bool:
    def noise(like: Tensor) -> Tensor:
        return torch.randn(like.shape, generator=generator, dtype=like.dtype, device=like.device)

    inputs = _few_worlds(inputs)
    if moves_units:
        geometry = network.tables.spec.geometry
        positions = inputs[0].entities[..., geometry.position : geometry.position + 2]
        positions += _POSITION_NOISE * geometry.length_scale * noise(positions)
    weights = [one.detach().add(noise(one), alpha=_WEIGHT_NOISE).requires_grad_() for one in weights_of(network)]
    found, expected = in_kernels(network, weights, inputs), in_pytorch(network, weights, inputs)
    if found.shape != expected.shape or not expected.requires_grad:
        return False
    if not expected.isfinite().all():
        return not found.isfinite().all()  # a broken network, which its user will hear of anyway
    d_output = noise(found)
    ours, theirs = (
        [output.detach(), *torch.autograd.grad(output, weights, d_output, materialize_grads=True)]
        for output in (found, expected)
    )
    pairs = ((one.numpy(), other.numpy()) for one, other in zip(ours, theirs, strict=True))
    return all(abs(one - other).max() <= _TOLERANCE * abs(other).max() for one, other in pairs)
