"""Convolutions over an agent's grid, from a small board to a video frame."""

import torch
from torch import Tensor, nn

from hmp_pl.modules.networks.common.layers import linear
from hmp_pl.modules.networks.general.scaling import BoundedNormaliser
from hmp_pl.tensors.shapes import marked, needed, pick

_BOARD_CELLS = 81  # a larger grid is halved until it fits
_IMAGE_CELLS = 64 * 64  # a larger grid is first cut into patches
_PATCH = 4
_SAMPLED_CELLS = 2**18  # for the statistics of one segment


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=(size - 1) // 2 + (size % 2 == 0))
    nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    assert layer.bias is not None
    nn.init.zeros_(layer.bias)
    return layer


def _channels_last(grid: Tensor) -> Tensor:
    cells = grid.permute(0, 2, 3, 1).contiguous()
    return cells / 255 if grid.dtype == torch.uint8 else cells


class GridEncoder(nn.Module):
    """Ends in a layer over all remaining cells, not in pooling, so that it matters where a thing is."""

    def __init__(self, shape: tuple[int, int, int], channels: int, width: int) -> None:
        super().__init__()
        self.normaliser = BoundedNormaliser(shape[0])
        probe, layers = torch.zeros(1, *shape), list[nn.Module]()
        while (cells := probe[0, 0].numel()) > _BOARD_CELLS or len(layers) < 4:
            size, stride = (_PATCH, _PATCH) if cells > _IMAGE_CELLS else (3, 2 if cells > _BOARD_CELLS else 1)
            layers += [convolution(probe.shape[1], channels, size, stride), nn.ReLU(inplace=True)]
            probe = layers[-2](probe).detach()
        self.layers = nn.Sequential(*layers)
        self.output = linear(probe.numel(), width, 1.0)

    def standardise(self, grid: Tensor) -> Tensor:
        """[sample, channel, row, column], laid out with the channels last, which is quicker on a CPU."""
        return self.normaliser(_channels_last(grid)).permute(0, 3, 1, 2)

    def forward(self, standardised: Tensor) -> Tensor:
        return self.output(self.layers(standardised).permute(0, 2, 3, 1).flatten(1))

    def update_statistics(self, grid: Tensor, alive: Tensor) -> None:
        """Takes in an even spread of the living agents' `grid` [env, agent, channel, row, column]."""
        samples, num_cells = marked(needed(alive)), grid.shape[3] * grid.shape[4]
        samples = torch.arange(alive.numel(), device=alive.device) if samples is None else samples
        samples = samples[:: 1 + len(samples) * num_cells // _SAMPLED_CELLS]
        counts = pick(alive, samples)[:, None].expand(-1, num_cells).flatten()
        self.normaliser.take_in(_channels_last(pick(grid, samples)).flatten(0, 2), counts)
