"""Muon's orthogonalisation. Edit it freely: the kernel notices, and leaves the work to this code."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from hmp_pl.modules import newton_schulz_kernel
from hmp_pl.tensors.shapes import are_fixed


def orthogonalise(matrices: Tensor) -> Tensor:
    """[matrix, row, column]. Five Newton-Schulz steps bring all but the least singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    x = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp(min=1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def orthogonalise_each(matrices: Sequence[Tensor]) -> list[Tensor]:
    """They may differ in shape."""
    if are_fixed(matrices[0]):
        return in_one_batch(matrices)
    return newton_schulz_kernel.serve(by_shape, matrices) or by_shape(matrices)


def in_one_batch(matrices: Sequence[Tensor]) -> list[Tensor]:
    """Padding with zeros changes no result. It adds work, but a GPU's time goes with the number of kernels."""
    rows, columns = max(min(one.shape) for one in matrices), max(max(one.shape) for one in matrices)

    def places_in(batch: Tensor) -> list[Tensor]:
        wide = (slot if len(one) <= len(one.T) else slot.T for slot, one in zip(batch, matrices, strict=True))
        return [slot[: len(one), : len(one.T)] for slot, one in zip(wide, matrices, strict=True)]

    padded = matrices[0].new_zeros(len(matrices), rows, columns)
    torch._foreach_copy_(places_in(padded), list(matrices))
    return places_in(orthogonalise(padded))


def by_shape(matrices: Sequence[Tensor]) -> list[Tensor]:
    alike: defaultdict[torch.Size, list[Tensor]] = defaultdict(list)
    for matrix in matrices:
        alike[matrix.shape].append(matrix)
    results = {shape: iter(orthogonalise(torch.stack(some))) for shape, some in alike.items()}
    return [next(results[matrix.shape]) for matrix in matrices]


newton_schulz_kernel.DEFINITION.remember()
