"""The network for any environment, and the base of those that vary it."""

from torch import Tensor

from hmp_pl.config.models import EncoderSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.networks.common.module import FixedShapeModule
from hmp_pl.modules.networks.general.critic import CentralCritic
from hmp_pl.modules.networks.general.encoder import Encoder, Senses
from hmp_pl.modules.networks.general.heads import Heads
from hmp_pl.modules.networks.policy import Policy
from hmp_pl.tensors.records import Context


class GeneralActor(FixedShapeModule):
    def __init__(self, spec: TeamSpec, settings: EncoderSettings, *, hyper_network: bool) -> None:
        super().__init__()
        self.encoder, self.heads = Encoder(spec, settings, hyper_network=hyper_network), Heads(spec, settings)

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> Tensor:
        percept = self.encoder(observation, context, acting)
        return self.heads(percept.hidden, percept)


class ScaledPolicy(Policy):
    """Keeps running statistics of its inputs and its returns."""

    critic: CentralCritic
    warmup_updates = 1

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        self.critic.update_statistics(observation)
        for module in self.actor.modules():
            if isinstance(module, Senses):
                module.update_statistics(observation)

    def update_return_statistics(self, returns: Tensor, valued: Tensor | None = None) -> None:
        self.critic.output.take_in(returns, valued)

    def return_scale(self) -> Tensor:
        return self.critic.output.spread


class GeneralNet(ScaledPolicy):
    """Actor and critic share nothing."""

    def __init__(self, spec: TeamSpec, settings: EncoderSettings, *, hyper_network: bool) -> None:
        super().__init__()
        self.actor = GeneralActor(spec, settings, hyper_network=hyper_network)
        self.critic = CentralCritic(spec, settings, hyper_network=hyper_network)
