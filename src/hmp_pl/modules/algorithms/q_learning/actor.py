"""Action values as a policy."""

import math

import torch
from torch import Tensor, nn

from hmp_pl.envs.observation import Observation
from hmp_pl.modules.live import LiveValues
from hmp_pl.tensors.records import Context, logits_and_memory, memory_size, takes_everyone
from hmp_pl.tensors.shapes import pick


def best_legal(action_values: Tensor, legal: Tensor) -> Tensor:
    """[sample, 1]"""
    return torch.where(legal, action_values, -math.inf).argmax(dim=1, keepdim=True)


class EpsilonGreedy(nn.Module):
    """Gives the logits of epsilon-greedy play, for whoever samples. A softmax of values would be nearly uniform."""

    def __init__(self, network: nn.Module, live: LiveValues) -> None:
        super().__init__()
        self.network, self.live, self.memory_size = network, live, memory_size(network)

    @property
    def fixed_shapes(self) -> bool:
        return takes_everyone(self.network)

    def _logits(self, action_values: Tensor, legal: Tensor) -> Tensor:
        # Odds beside one random action's. The product keeps values that are not finite from going unnoticed.
        epsilon = self.live.final_epsilon.clamp(1e-12, 0.999)
        lead = torch.log1p((1 - epsilon) / epsilon * legal.sum(dim=1, keepdim=True))
        return (0 * action_values.float()).scatter_add(1, best_legal(action_values, legal), lead)

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> Tensor:
        return self._logits(self.network(observation, context, acting), pick(observation.legal, acting))

    def step(
        self, observation: Observation[Tensor], context: Context, acting: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        action_values, memory = logits_and_memory(self.network, observation, context, acting)
        return self._logits(action_values, pick(observation.legal, acting)), memory
