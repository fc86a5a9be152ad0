"""For agents that stand on cells, each in the middle of its own grid."""

import torch
from torch import Tensor, nn

from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.networks.common.layers import linear
from hmp_pl.modules.networks.common.sightings import PlainFeatures
from hmp_pl.modules.networks.common.slots import Slots

_SHARP_REACH = 3  # cells from the middle that are read one by one
_BLOCK = 3  # cells on a side of the blocks in which the whole grid is read
_OFFSET_SCALE = 3.0  # cells


class OffsetFeatures(PlainFeatures):
    """Adds where each entity is from the viewer, which a layer could only roughly work out from two positions."""

    def __init__(self, spec: TeamSpec, cell_feature: int) -> None:
        super().__init__(spec)
        self.cell = slice(cell_feature, cell_feature + 2)
        self.num_sighting_features += 3

    def describe(self, entities: Tensor, own: Tensor, slots: Slots) -> Tensor:
        offsets = (entities[:, self.cell] - slots.spread(own[:, self.cell])) / _OFFSET_SCALE
        distance = offsets.abs().amax(dim=1, keepdim=True)
        return torch.cat([super().describe(entities, own, slots), offsets, distance - 1], dim=1)


class FovealEncoder(nn.Module):
    """Reads the middle of the grid cell by cell, and all of it in blocks.

    In such a grid every cell has a meaning of its own, so convolutions would have little to share.
    """

    blocks: Tensor

    def __init__(self, shape: tuple[int, int, int], width: int) -> None:
        super().__init__()
        self.middle = [slice(max(0, size // 2 - _SHARP_REACH), size // 2 + _SHARP_REACH + 1) for size in shape[1:]]
        rows, columns = (nn.functional.one_hot(torch.arange(size) // _BLOCK).float() for size in shape[1:])
        self.register_buffer("blocks", torch.kron(rows, columns) / _BLOCK**2, persistent=False)
        self.output = linear(self._read(torch.zeros(1, *shape)).shape[1], width, 2.0)

    def _read(self, grid: Tensor) -> Tensor:
        sharp = grid[:, :, self.middle[0], self.middle[1]]
        return torch.cat([sharp.flatten(1), (grid.flatten(2) @ self.blocks).flatten(1)], dim=1)

    def standardise(self, grid: Tensor) -> Tensor:
        return grid.float().mul_(1 / 255) if grid.dtype == torch.uint8 else grid

    def forward(self, standardised: Tensor) -> Tensor:
        return self.output(self._read(standardised))
