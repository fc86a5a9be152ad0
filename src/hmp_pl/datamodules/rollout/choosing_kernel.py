"""The compiled twin of `choosing.by_agent`, which serves only while it does what that code says."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from hmp_pl.cpu.definitions import Definition
from hmp_pl.cpu.fast_paths import Guard
from hmp_pl.datamodules.rollout._choosing import choose
from hmp_pl.datamodules.rollout.dice import Dice
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.tensors.shapes import are_fixed, pick

# The code that the kernel was written from. Give it its new digest only once the kernel follows the edit.
DEFINITION = Definition({"hmp_pl.datamodules.rollout.choosing": "dd9c241fe191"})
GUARD = Guard("actions", DEFINITION, check_every=128)
_NUM_CHECKED = 128  # samples
_TOLERANCE = 1e-5  # the kernel's exponentials have single precision

Chosen = tuple[Tensor, Tensor]


def serve(
    definition: Callable[..., Chosen], spec: TeamSpec, rows: Any, legal: Tensor, resonant: Tensor, dice: Dice
) -> Chosen | None:
    """None leaves the work to `definition`, as for a policy that is not finite."""
    if are_fixed(legal) or spec.ranges or not len(rows.logits):
        return None
    tensors = *rows, legal, resonant, dice.actions, dice.lapses
    arrays = choose(torch.get_num_threads(), spec.head_sizes, *(one if one is None else one.numpy() for one in tensors))
    if arrays is None:
        return None
    found = torch.from_numpy(arrays[0]), torch.from_numpy(arrays[1])

    def agrees() -> bool:
        some = type(rows)(*(block[:: max(1, len(block) // _NUM_CHECKED)] for block in rows))
        tolerance = _TOLERANCE / (1 - float(some.ways[:, 2].max()))  # resonance magnifies rounding
        # A draw on the border between two actions may fall to either side.
        shifted = (dice._replace(actions=(dice.actions + by).clamp(0, 1 - 2**-53)) for by in (-tolerance, tolerance))
        results = found, *(definition(spec, some, legal, resonant, one) for one in shifted)
        (actions, log_probs), below, above = ([pick(one, some.samples) for one in result] for result in results)
        comparable = (actions == below[0]) & below[1].isfinite()
        is_close = torch.allclose(log_probs[comparable], below[1][comparable], rtol=tolerance, atol=tolerance)
        return is_close and bool(((below[0] <= actions) & (actions <= above[0])).all())

    return found if GUARD.allows(None, agrees) else None
