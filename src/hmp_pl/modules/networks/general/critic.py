"""A central critic for any spec."""

import torch
from torch import Tensor, nn

from hmp_pl.config.models import EncoderSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.networks.common.layers import FiLM, linear, place_living
from hmp_pl.modules.networks.general.encoder import Encoder, activation
from hmp_pl.modules.networks.general.scaling import BoundedNormaliser, ValueOutput
from hmp_pl.modules.networks.relative.kernels.features import CompiledFeatures
from hmp_pl.tensors.records import Context
from hmp_pl.tensors.shapes import needed


class TeamSurvey(nn.Module):
    """Encodes the observation of every living agent."""

    def __init__(self, spec: TeamSpec, settings: EncoderSettings, *, hyper_network: bool) -> None:
        super().__init__()
        self.encoder = Encoder(spec, settings, hyper_network=hyper_network)
        self.agent_width = self.team_width = settings.width

    def forward(self, observation: Observation[Tensor], context: Context) -> tuple[Tensor, Tensor]:
        """[env, agent, feature] and [env, feature]"""
        percept = self.encoder(observation, context, needed(observation.alive))
        agents = place_living(percept.hidden, percept.samples, observation.alive)
        return agents, agents.mean(dim=1)


class FieldSurvey(nn.Module):
    """With geometry: encodes every living unit of every side, which costs less than the views and tells more."""

    def __init__(self, spec: TeamSpec, settings: EncoderSettings, *, hyper_network: bool) -> None:
        super().__init__()
        self.features, narrow = CompiledFeatures(spec), settings.entity_width
        self.encode, self.refine = linear(self.features.num_unit_features, narrow), linear(narrow, narrow)
        self.gather = linear(2 * narrow, settings.width)
        self.modulation = FiLM(spec, settings.width) if hyper_network else None
        self.agent_width, self.team_width, self.activate = narrow, settings.width, activation(settings)

    def forward(self, observation: Observation[Tensor], context: Context) -> tuple[Tensor, Tensor]:
        features, slots = self.features.units(observation)
        units = self.refine(self.encode(features).relu_()).relu_()
        team = self.gather(slots.sum_by_group(units) * (4 / len(self.features.unit_roles)))
        if self.modulation is not None:
            team = self.modulation(team, context.table, context.index[:, 0])
        return slots.lay_out(units)[:, : observation.alive.shape[1]], self.activate(team)


class CentralCritic(nn.Module):
    """A value for each agent, dead or waiting ones too, from a survey of the team and from the state."""

    def __init__(self, spec: TeamSpec, settings: EncoderSettings, *, hyper_network: bool, extra_width: int = 0) -> None:
        super().__init__()
        wide, self.activate = settings.width, activation(settings)
        self.survey = (FieldSurvey if spec.geometry else TeamSurvey)(spec, settings, hyper_network=hyper_network)
        self.state = BoundedNormaliser(spec.num_state_features)
        self.team = linear(self.survey.team_width + spec.num_state_features + 1, wide)
        self.share = linear(wide, wide, 1.0)
        self.agent = linear(self.survey.agent_width + 2 + extra_width, wide, 1.0)
        self.output = ValueOutput(wide)

    def forward(self, observation: Observation[Tensor], context: Context, *extra: Tensor) -> Tensor:
        """`extra` is [env, agent, feature]: what else the network knows of each agent."""
        agents, team = self.survey(observation, context)
        flags = torch.stack([observation.alive, observation.to_act], dim=2).float()
        team = self.team(torch.cat([team, self.state(observation.state), flags[..., :1].mean(dim=1)], dim=1))
        hidden = self.agent(torch.cat([agents, flags, *extra], dim=2)) + self.share(self.activate(team))[:, None]
        return self.output(self.activate(hidden))

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        self.state.take_in(observation.state)
        if isinstance(self.survey, TeamSurvey):
            self.survey.encoder.senses.update_statistics(observation)
