"""The base class of all networks."""

from torch import Tensor, nn, optim

from hmp_pl.envs.observation import Observation
from hmp_pl.modules.networks.common.module import FixedShapeModule, is_ours
from hmp_pl.tensors.records import Batch, Context, takes_everyone


class Policy(FixedShapeModule):
    actor: nn.Module  # meets the `Actor` protocol on its own, because the league keeps copies of it alone
    critic: nn.Module
    warmup_updates = 0  # collects that only feed `update_statistics` before learning starts
    sequence_steps = 1  # above 1, `assess` gets runs of up to so many consecutive steps, to unroll over

    @property
    def takes_everyone(self) -> bool:
        """Whether `assess` and `logits` follow `batch.samples`, and so can keep to fixed shapes."""
        return takes_everyone(self) and takes_everyone(self.actor)

    def forward(
        self, observation: Observation[Tensor], context: Context, acting: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Logits of the acting agents, and values of all agents."""
        return self.actor(observation, context, acting), self.value(observation, context)

    def assess(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor | None]:
        """For learning: logits of `batch.samples`, values of all, and any further loss, as a mean."""
        logits, value = self(batch.observation, batch.context, batch.samples)
        return logits, value, None

    def logits(self, batch: Batch) -> Tensor:
        """Those of `assess`, for a step that leaves the critic alone."""
        if type(self).assess is Policy.assess:
            return self.actor(batch.observation, batch.context, batch.samples)
        return self.assess(batch)[0]

    def before_update(self, horizon_share: float, optimizer: optim.Optimizer) -> None:
        """For a network that changes as the run goes on. `horizon_share` runs from 0 to 1."""

    def value(self, observation: Observation[Tensor], context: Context) -> Tensor:
        return self.critic(observation, context)

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        """Take in a segment's observations once learning from it is over."""

    def update_return_statistics(self, returns: Tensor, valued: Tensor | None = None) -> None:
        """Take in a segment's returns once learning from it is over. A plugin's is given only `returns` [sample]."""

    def take_in_returns(self, returns: Tensor, valued: Tensor) -> None:
        """Calls `update_return_statistics` for the `returns` that `valued` marks. Ours need no compaction."""
        if is_ours(self.update_return_statistics):
            self.update_return_statistics(returns, valued)
        else:
            self.update_return_statistics(returns[valued])

    def return_scale(self) -> Tensor | float:
        """The unit in which the critic's errors are measured."""
        return 1.0
