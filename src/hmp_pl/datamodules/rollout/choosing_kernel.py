"""The compiled twin of `choosing.choose_by_head`, which serves only while it does what that code says."""

import functools
from collections.abc import Callable

import numpy as np
import torch

from hmp_pl.cpu.definitions import Definition
from hmp_pl.cpu.fast_paths import Guard
from hmp_pl.datamodules.rollout._choosing import fill_choices
from hmp_pl.envs.protocol import Array
from hmp_pl.tensors.records import Resonance

# The code that the kernel was written from. Give it its new digest only once the kernel follows the edit.
DEFINITION = Definition({"hmp_pl.datamodules.rollout.choosing": "4313833199b5"})
GUARD = Guard("actions", DEFINITION, check_every=128)
_NUM_CHECKED = 128  # samples
_TOLERANCE = 1e-5  # the kernel's exponentials have single precision

Inputs = tuple[Array, Array, Array, Array, Array]  # logits, legal, greedy, draws and forced
Outputs = tuple[Array, Array, Array]  # those of a `Choice`


def serve(
    definition: Callable[..., Outputs], inputs: Inputs, head_sizes: tuple[int, ...], resonance: Resonance | None
) -> Outputs | None:
    """None leaves the work to `definition`."""
    found = _run(inputs, head_sizes, resonance)
    agrees = found and functools.partial(_agrees, found, definition, inputs, head_sizes, resonance)
    return found if GUARD.allows(None, agrees if len(inputs[0]) else None) else None


def _run(inputs: Inputs, head_sizes: tuple[int, ...], resonance: Resonance | None) -> Outputs | None:
    """None if a policy is not finite."""
    logits, legal, greedy, draws, forced = inputs
    found = forced.copy(), np.empty(forced.shape, np.float32), np.empty(legal.shape)
    logits, draws = np.ascontiguousarray(logits, np.float32), np.ascontiguousarray(draws, np.float64)
    legal, greedy = np.ascontiguousarray(legal, np.bool_), np.ascontiguousarray(greedy, np.bool_)
    eta, min_prob = (resonance.eta, resonance.min_prob) if resonance else (0.0, 0.0)
    is_finite = fill_choices(torch.get_num_threads(), logits, legal, greedy, draws, head_sizes, eta, min_prob, *found)
    return found if is_finite else None


def _agrees(
    found: Outputs,
    definition: Callable[..., Outputs],
    inputs: Inputs,
    head_sizes: tuple[int, ...],
    resonance: Resonance | None,
) -> bool:
    some = slice(None, None, max(1, len(inputs[0]) // _NUM_CHECKED))
    logits, legal, greedy, draws, forced = (block[some] for block in inputs)
    actions, log_probs, probs = (block[some] for block in found)
    tolerance = _TOLERANCE / (1 - resonance.eta) if resonance else _TOLERANCE  # resonance magnifies rounding
    # A draw on the border between two actions may fall to either side.
    below, above = (
        definition(logits, legal, greedy, (draws + shift).clip(0, 1), forced, head_sizes, resonance)
        for shift in (-tolerance, tolerance)
    )
    is_between = (below[0] <= actions) & (actions <= above[0])
    comparable = (actions == below[0]) & np.isfinite(below[1])
    return bool(
        is_between.all()
        and np.allclose(log_probs[comparable], below[1][comparable], rtol=tolerance, atol=tolerance)
        and np.allclose(probs, below[2], rtol=0, atol=tolerance)
    )
