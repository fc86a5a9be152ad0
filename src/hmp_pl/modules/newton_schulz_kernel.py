"""The compiled twin of `newton_schulz.by_shape`, which serves only while it does what that code says."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from hmp_pl.cpu.definitions import Definition
from hmp_pl.cpu.fast_paths import Guard
from hmp_pl.modules.networks.relative.kernels import _call

# The code that the kernel was written from. Give it its new digest only once the kernel follows the edit.
DEFINITION = Definition({"hmp_pl.modules.newton_schulz": "97f0e114e436"})
GUARD = Guard("optimizer", DEFINITION, check_every=256)
_TOLERANCE = 1e-3  # the steps magnify rounding 500 times
_MOST_ENTRIES = 2**17  # beyond the second-level cache, torch is quicker


def serve(definition: Callable[[Sequence[Tensor]], list[Tensor]], matrices: Sequence[Tensor]) -> list[Tensor] | None:
    """None leaves the work to `definition`."""

    def agrees() -> bool:
        pairs = zip(_run(matrices), definition(matrices), strict=True)
        return all(torch.allclose(*pair, rtol=0, atol=_TOLERANCE, equal_nan=True) for pair in pairs)

    return _run(matrices) if GUARD.allows(_unsuited(matrices), agrees if matrices else None) else None


def _unsuited(matrices: Sequence[Tensor]) -> str | None:
    if not _call.VARIANTS:
        return "this build has no kernels"
    if not all(one.is_cpu and one.dtype is torch.float32 and not one.requires_grad for one in matrices):
        return "the kernel takes only float32 on a CPU"
    if any(one.numel() > _MOST_ENTRIES for one in matrices):
        return "a matrix is too large for the kernel"
    return None


def _run(matrices: Sequence[Tensor]) -> list[Tensor]:
    arrays = _call.orthogonalise(_call.VARIANTS[0], torch.get_num_threads(), [one.numpy() for one in matrices])
    return list(map(torch.from_numpy, arrays))
