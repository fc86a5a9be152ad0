"""A central critic for any spec."""

import torch
from torch import Tensor, nn

from hmp_pl.config.models import EncoderSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.networks.encoder import Encoder
from hmp_pl.modules.networks.layers import linear, marked, place
from hmp_pl.modules.networks.scaling import BoundedNormaliser, ValueOutput
from hmp_pl.records import Context


class CentralCritic(nn.Module):
    """A value for each agent, from its own observation, those of its living teammates and the state."""

    def __init__(self, spec: TeamSpec, settings: EncoderSettings, *, hyper_network: bool) -> None:
        super().__init__()
        wide = settings.width
        self.encoder = Encoder(spec, settings, hyper_network=hyper_network)
        self.state = BoundedNormaliser(spec.num_state_features)
        self.team = linear(wide + 1 + spec.num_state_features, wide)
        self.agent = linear(wide + 2, wide, 1.0)
        self.share = linear(wide, wide, 1.0)
        self.output = ValueOutput(wide)

    def features(self, observation: Observation[Tensor], context: Context) -> Tensor:
        """[env, agent, width]"""
        alive = observation.alive
        hidden = place(self.encoder(observation, context, alive).hidden, marked(alive), alive.numel())
        flags = torch.stack([alive, observation.to_act], dim=2)
        agents = torch.cat([hidden.unflatten(0, alive.shape), flags], dim=2)
        team = self.team(torch.cat([agents[..., :-1].mean(dim=1), self.state(observation.state)], dim=1)).relu_()
        return (self.agent(agents) + self.share(team)[:, None]).relu_()

    def forward(self, observation: Observation[Tensor], context: Context) -> Tensor:
        return self.output(self.features(observation, context))

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        self.encoder.update_statistics(observation)
        self.state.take_in(observation.state)
