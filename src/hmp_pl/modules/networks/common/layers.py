"""Small parts that several networks use."""

import torch
from torch import Tensor, nn

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.tensors.shapes import are_fixed, pick, place

_ALIGNMENT = 8  # tensor cores want the sizes of a product in bfloat16 to be multiples of this


class Linear(nn.Linear):
    """A layer that pads its sizes with zeros under a GPU's mixed precision."""

    def forward(self, input: Tensor) -> Tensor:
        if are_fixed(input) and input.device.type != "meta" and torch.is_autocast_enabled(input.device.type):
            more_in, more_out, pad = -self.in_features % _ALIGNMENT, -self.out_features % _ALIGNMENT, nn.functional.pad
            weight = pad(self.weight, (0, more_in, 0, more_out))
            # A compiler adds the bias within the next kernel, and in float32.
            return nn.functional.linear(pad(input, (0, more_in)), weight)[..., : self.out_features] + self.bias
        return super().forward(input)


def linear(inputs: int, outputs: int, gain: float = 2**0.5) -> nn.Linear:
    layer = Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=gain / inputs**0.5)
    nn.init.zeros_(layer.bias)
    return layer


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` for narrow matrices, in a form that a GPU fuses with its neighbours and autocast leaves alone."""
    if are_fixed(left) or torch.is_autocast_enabled("cpu"):
        return (left[..., None] * right[..., None, :, :]).sum(dim=-2)
    return left @ right


def side_by_side(parts: list[Tensor]) -> Tensor:
    """Joins narrow parts along their last axis. Compiled, `cat` would make a kernel with strided writes for each."""
    if not (torch.compiler.is_compiling() and are_fixed(parts[0])):
        return torch.cat(parts, dim=-1)
    widths = [part.shape[-1] for part in parts]
    width = sum(widths)
    room = width + -width % _ALIGNMENT  # so that a layer's padding joins the same kernel
    firsts = [sum(widths[:number]) for number in range(len(parts))]
    padded = [
        nn.functional.pad(part, (first, room - first - part.shape[-1]))
        for part, first in zip(parts, firsts, strict=True)
    ]
    return sum(padded[1:], padded[0])[..., :width].contiguous()


def place_living(rows: Tensor, samples: Tensor | None, alive: Tensor) -> Tensor:
    """From the rows of `needed(alive)` to [env, agent, feature], with zeros for the dead."""
    placed = place(rows, samples, alive.shape)
    return placed.where(alive[..., None], 0.0) if samples is None else placed


def as_mask(agents: Tensor | None, like: Tensor) -> Tensor:
    """Turns a mask, indices or None into a mask with the shape of `like` [env, agent]."""
    if agents is None:
        return torch.ones_like(like)
    return agents if agents.dtype is torch.bool else place(like.new_ones(agents.shape), agents, like.shape)


def memory_of(observation: Observation[Tensor]) -> Tensor:
    assert observation.memory is not None, "the match keeps a memory for every actor that has a memory_size"
    return observation.memory


def if_acting(new: Tensor, old: Tensor, observation: Observation[Tensor], acting: Tensor | None) -> Tensor:
    """The next memory [sample, feature]. Without a mask, the samples include agents that keep their old one."""
    if acting is not None and acting.dtype is torch.bool:
        return new
    return new.where(pick(observation.to_act, acting)[:, None], old)


def normalised_relu(features: Tensor) -> Tensor:
    """At the learning rates that suit a short run, a bare ReLU leaves nine tenths of a hidden layer dead for good."""
    return nn.functional.layer_norm(features, features.shape[-1:]).relu_()


class FiLM(nn.Module):
    """A hyper-network that generates, from the context, a gain and a bias for each feature of a layer."""

    def __init__(self, spec: TeamSpec, width: int) -> None:
        super().__init__()
        self.generate = nn.Sequential(linear(2 * spec.num_types, width), nn.ReLU(), linear(width, 2 * width, 0.1))

    def forward(self, features: Tensor, table: Tensor, index: Tensor) -> Tensor:
        if are_fixed(table):  # it then has rows for every world
            gain, bias = self.generate(table.index_select(0, index)).chunk(2, dim=1)
            return torch.addcmul(bias, features, 1 + gain)
        gain, bias = self.generate(table).chunk(2, dim=1)
        # A product with a one-hot matrix, because its gradient is much cheaper than that of indexing.
        choice = (index[:, None] == torch.arange(len(table), device=index.device)).float()
        return torch.addcmul(choice @ bias, features, choice @ (1 + gain))
