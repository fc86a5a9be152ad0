"""The base class of all networks."""

from torch import Tensor, nn

from hmp_pl.envs.observation import Observation
from hmp_pl.records import Context


class Policy(nn.Module):
    actor: nn.Module  # meets the `Actor` protocol on its own, because the league keeps copies of it alone
    critic: nn.Module
    warmup_updates = 0  # collects that only feed `update_statistics` before learning starts

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the acting agents, and values of all agents."""
        return self.actor(observation, context, acting), self.value(observation, context)

    def value(self, observation: Observation[Tensor], context: Context) -> Tensor:
        return self.critic(observation, context)

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        """Take in a segment's observations once learning from it is over."""
