"""What the action values are trained towards."""

import torch
from torch import Tensor, nn

from hmp_pl.tensors import ranks
from hmp_pl.tensors.discounting import discounted_sums


def lambda_returns(
    *,
    reward: Tensor,
    value: Tensor,
    terminated: Tensor,
    played: Tensor,
    gamma: Tensor | float,
    td_lambda: Tensor | float,
) -> Tensor:
    """Peng's Q(lambda), with no importance weights. Every tensor is [time, ...], and the result lacks the last step.

    A step that was not `played` gives only its `value`, to the step before it.
    """
    discount = gamma * (played & ~terminated)
    terms = torch.where(played[:-1], reward[:-1] + discount[:-1] * (1 - td_lambda) * value[1:], value[:-1])
    return discounted_sums(torch.cat([terms, value[-1:]]), discount * td_lambda)[:-1]


class RewardScale(nn.Module):
    """The root mean square of all rewards so far. Rare rewards give values that a gradient step's noise would drown.

    The mean stays in, since shifting the rewards would change whether it pays to end an episode.
    """

    count: Tensor
    mean_square: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("count", torch.tensor(0))
        self.register_buffer("mean_square", torch.tensor(0.0))

    def take_in(self, rewards: Tensor, mask: Tensor) -> None:
        number, mean, variance = ranks.moments(rewards, mask)
        self.count += number
        self.mean_square.lerp_(variance + mean.square(), number / self.count.clamp(min=1))

    def forward(self) -> Tensor:
        return torch.where(self.mean_square > 0, self.mean_square.sqrt(), 1.0)
