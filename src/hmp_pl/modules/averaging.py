"""A running average of an actor's weights."""

import copy

import torch
from torch import Tensor, nn


class RunningAverage(nn.Module):
    """Its span grows with the run, so one setting suits any budget, and the first weights are soon forgotten."""

    count: Tensor

    def __init__(self, actor: nn.Module) -> None:
        super().__init__()
        self.actor = copy.deepcopy(actor).requires_grad_(False)
        self.register_buffer("count", torch.zeros(()))

    def restart(self, actor: nn.Module) -> None:
        self.actor.load_state_dict(actor.state_dict())
        self.count.zero_()

    @torch.no_grad()
    def take_in(self, actor: nn.Module, share: float) -> None:
        """It reaches back over about that share of the updates so far. Buffers, such as statistics, are the newest."""
        weight = 1 / (1 + share * self.count)
        self.count += 1
        for mean, newest in zip(self.actor.parameters(), actor.parameters(), strict=True):
            mean.lerp_(newest, weight)
        for kept, current in zip(self.actor.buffers(), actor.buffers(), strict=True):
            kept.copy_(current)
