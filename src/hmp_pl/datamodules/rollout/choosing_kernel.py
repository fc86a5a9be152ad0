"""The compiled twin of `choosing.by_head`, which serves only while it does what that code says."""

from collections.abc import Callable

import torch
from torch import Tensor

from hmp_pl.cpu.definitions import Definition
from hmp_pl.cpu.fast_paths import Guard
from hmp_pl.datamodules.rollout._choosing import fill_choices
from hmp_pl.tensors.shapes import are_fixed

# The code that the kernel was written from. Give it its new digest only once the kernel follows the edit.
DEFINITION = Definition({"hmp_pl.datamodules.rollout.choosing": "82e4c66aaba4"})
GUARD = Guard("actions", DEFINITION, check_every=128)
_NUM_CHECKED = 128  # samples
_TOLERANCE = 1e-5  # the kernel's exponentials have single precision
_TYPES = torch.float32, torch.bool, torch.bool, torch.float64, torch.float64, torch.float64

Tensors = tuple[Tensor, ...]
ByHead = Callable[[Tensors, tuple[int, ...]], Tensors]


def serve(definition: ByHead, inputs: Tensors, head_sizes: tuple[int, ...]) -> Tensors | None:
    """None leaves the work to `definition`, as for a policy that is not finite."""
    if are_fixed(inputs[0]):
        return None
    count, num_heads, num_actions = len(inputs[0]), len(head_sizes), sum(head_sizes)
    shapes = [(count, *rest) for rest in ([num_actions], [num_actions], [], [num_heads], [2], [num_heads])]
    if not count or [(one.dtype, one.shape) for one in inputs] != list(zip(_TYPES, shapes, strict=True)):
        return None
    found = fill_choices(torch.get_num_threads(), head_sizes, *(one.contiguous().numpy() for one in inputs))
    found = found and tuple(map(torch.from_numpy, found))
    return found if found and GUARD.allows(None, lambda: _agrees(found, definition, inputs, head_sizes)) else None


def _agrees(found: Tensors, definition: ByHead, inputs: Tensors, head_sizes: tuple[int, ...]) -> bool:
    some = slice(None, None, max(1, len(inputs[0]) // _NUM_CHECKED))
    logits, legal, greedy, draws, resonance, lapses = (block[some] for block in inputs)
    actions, log_probs, probs = (block[some] for block in found)
    tolerance = _TOLERANCE / (1 - float(resonance[:, 0].max()))  # resonance magnifies rounding
    # A draw on the border between two actions may fall to either side.
    below, above = (
        definition((logits, legal, greedy, (draws + shift).clamp(0, 1 - 2**-53), resonance, lapses), head_sizes)
        for shift in (-tolerance, tolerance)
    )
    comparable = (actions == below[0]) & below[1].isfinite()
    return (
        bool(((below[0] <= actions) & (actions <= above[0])).all())
        and torch.allclose(log_probs[comparable], below[1][comparable], rtol=tolerance, atol=tolerance)
        and torch.allclose(probs, below[2], rtol=0, atol=tolerance)
    )
