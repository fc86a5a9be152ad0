"""Returns and advantages."""

import torch
from torch import Tensor

from hmp_pl.tensors import ranks
from hmp_pl.tensors.discounting import discounted_sums


def discounts(next_alive: Tensor, *, gamma: Tensor | float, forward_gamma: float | None) -> Tensor:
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
    gae_lambda: Tensor | float,
) -> Tensor:
    """GAE (Schulman et al., 2016). Every tensor is [time, ...]; adding `value` gives the returns.

    Where a step is truncated, `next_value` must be the value of the final observation.
    """
    errors = reward + torch.where(terminated, 0.0, discount * next_value) - value
    return discounted_sums(errors, torch.where(terminated | truncated, 0.0, discount * gae_lambda))


def standardise(advantages: Tensor, learning: Tensor) -> Tensor:
    """Shift and scale by the moments of all ranks' learning samples. Fewer than two have no spread to scale by."""
    number, mean, variance = ranks.moments(advantages, learning)
    return (advantages - mean) * ((number > 1) / (variance.sqrt() + 1e-5))


def explained_variance(advantages: Tensor, returns: Tensor, valued: Tensor) -> Tensor:
    """The share of the returns' variance that the critic foresaw. It is NaN if no agent has a return."""
    (number, _, unexplained), (_, _, variance) = ranks.moments(advantages, valued), ranks.moments(returns, valued)
    return torch.where(number > 0, 1 - unexplained / (variance + 1e-8), torch.nan)


def type_weights(learning: Tensor, agent_types: Tensor, priority: float) -> Tensor:
    """[agent]: a type's weight is its number of learning samples to the power of minus `priority`.

    So at 1 every type has the same total weight. The mean over the learning samples is 1.
    """
    per_agent = ranks.total(learning.flatten(0, -2).sum(dim=0)).float()
    per_type = ((agent_types[:, None] == agent_types) * per_agent).sum(dim=1)
    weights = per_type.clamp(min=1) ** -priority
    return weights * per_agent.sum() / (weights * per_agent).sum().clamp(min=1e-12)
