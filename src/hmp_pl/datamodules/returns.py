"""Returns and advantages."""

import torch
from torch import Tensor


def discounts(next_alive: Tensor, *, gamma: float, forward_gamma: float | None) -> Tensor:
    """The discount on each transition: `forward_gamma`, if set, on those that lead to a step spent dead."""
    return torch.where(next_alive, gamma, gamma if forward_gamma is None else forward_gamma)


def generalised_advantages(
    *,
    reward: Tensor,
    value: Tensor,
    next_value: Tensor,
    discount: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    gae_lambda: float,
) -> Tensor:
    """GAE (Schulman et al., 2016). Every tensor is [time, ...]; adding `value` gives the returns.

    Where a step is truncated, `next_value` must be the value of the final observation.
    """
    advantages = reward + torch.where(terminated, 0.0, discount * next_value) - value
    carry = torch.where(terminated | truncated, 0.0, discount * gae_lambda)
    for step in reversed(range(len(reward) - 1)):
        advantages[step].addcmul_(carry[step], advantages[step + 1])
    return advantages


def standardise(advantages: Tensor, learning: Tensor) -> Tensor:
    """Shift and scale by the moments of the learning samples. Fewer than two have no spread to scale by."""
    counted = advantages[learning]
    if len(counted) < 2:
        return torch.zeros_like(advantages)
    return (advantages - counted.mean()) / (counted.std(correction=0) + 1e-5)
