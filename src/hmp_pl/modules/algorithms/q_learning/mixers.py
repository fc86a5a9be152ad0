"""From the values of the agents' actions to the team's. Each keeps every agent's greedy action the team's best."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hmp_pl.config.models import EncoderSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.algorithms.q_learning.settings import QLearningSettings
from hmp_pl.modules.networks.common.layers import linear, normalised_relu
from hmp_pl.modules.networks.general.critic import FieldSurvey, TeamSurvey
from hmp_pl.modules.networks.general.encoder import has_entities
from hmp_pl.modules.networks.general.scaling import BoundedNormaliser
from hmp_pl.tensors.records import Context

_QPLEX_HEADS = 4


@dataclass(frozen=True)
class AgentValues:
    """What the agents do in some steps. Each field is [env, agent]."""

    value: Tensor  # of the action taken
    best_value: Tensor  # of the best legal one
    action: Tensor  # -1 for an agent that does not act


def _mlp(inputs: int, width: int, outputs: int, start: float | None = None) -> nn.Sequential:
    """With a `start`, each output begins at about that, whatever the state."""
    last = nn.Linear(width, outputs)
    if start is not None:
        nn.init.normal_(last.weight, std=0.1 * (start or 1) / width**0.5)
        nn.init.constant_(last.bias, start)
    return nn.Sequential(linear(inputs, width), nn.ReLU(), last)


class StateEncoder(nn.Module):
    """Reads the whole field, as a critic does, since a battle's `state` holds only the time."""

    def __init__(self, spec: TeamSpec, width: int) -> None:
        super().__init__()
        sizes = EncoderSettings(entity_width=32, width=width, channels=16, identity=True, layer_norm=True)
        self.survey = (FieldSurvey if spec.geometry else TeamSurvey)(spec, sizes, hyper_network=False)
        self.state, self.width = BoundedNormaliser(spec.num_state_features), width + spec.num_state_features

    def forward(self, observation: Observation[Tensor], context: Context) -> Tensor:
        return torch.cat([self.survey(observation, context)[1], self.state(observation.state)], dim=1)

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        self.state.take_in(observation.state)
        if isinstance(self.survey, TeamSurvey):
            self.survey.encoder.senses.update_statistics(observation)


class VectorEncoder(nn.Module):
    """Where observations are plain vectors: reads the agents' side by side, and the state."""

    def __init__(self, spec: TeamSpec, width: int) -> None:
        super().__init__()
        inputs = spec.num_agents * spec.num_own_features + spec.num_state_features
        self.normaliser, self.layer, self.width = BoundedNormaliser(inputs), linear(inputs, width), width

    def _joined(self, observation: Observation[Tensor]) -> Tensor:
        return torch.cat([observation.own.where(observation.alive[..., None], 0).flatten(1), observation.state], dim=1)

    def forward(self, observation: Observation[Tensor], context: Context) -> Tensor:
        return normalised_relu(self.layer(self.normaliser(self._joined(observation))))

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        self.normaliser.take_in(self._joined(observation))


class Mixer(nn.Module):
    """VDN (Sunehag et al., 2018), which adds the values up, and the base of the others."""

    encoder: StateEncoder | VectorEncoder | None

    def __init__(self, spec: TeamSpec, settings: QLearningSettings) -> None:
        super().__init__()
        is_plain = spec.num_own_features and not (has_entities(spec) or spec.grid_shape)
        encoder = VectorEncoder if is_plain else StateEncoder
        self.encoder = None if type(self) is Mixer else encoder(spec, settings.hyper_width)

    def forward(self, choices: AgentValues, observation: Observation[Tensor], context: Context) -> Tensor:
        """[env]"""
        return self.mix(choices, self.encoder(observation, context) if self.encoder else observation.state)

    def mix(self, choices: AgentValues, state: Tensor) -> Tensor:
        return choices.value.sum(dim=1)


class QMixer(Mixer):
    """QMIX (Rashid et al., 2018): a network whose weights come from the state, and are never negative."""

    def __init__(self, spec: TeamSpec, settings: QLearningSettings) -> None:
        super().__init__(spec, settings)
        assert self.encoder is not None
        inputs, hidden, width = self.encoder.width, settings.hyper_width, settings.mixer_width
        # It starts close to VDN's sum. Weights that vary at random with the state would hide the agents' small gains.
        self.first_weights = _mlp(inputs, hidden, spec.num_agents * width, start=width**-0.5)
        self.second_weights = _mlp(inputs, hidden, width, start=width**-0.5)
        self.first_bias, self.second_bias = linear(inputs, width, 0.1), _mlp(inputs, width, 1, start=0.0)

    def mix(self, choices: AgentValues, state: Tensor) -> Tensor:
        weights = self.first_weights(state).abs().unflatten(1, (choices.value.shape[1], -1))
        hidden = nn.functional.elu((choices.value[..., None] * weights).sum(dim=1) + self.first_bias(state))
        return (hidden * self.second_weights(state).abs()).sum(dim=1) + self.second_bias(state)[:, 0]


class QplexMixer(Mixer):
    """QPLEX (Wang et al., 2021): the best values added up, less each agent's regret times a positive weight."""

    def __init__(self, spec: TeamSpec, settings: QLearningSettings) -> None:
        super().__init__(spec, settings)
        assert self.encoder is not None
        inputs, hidden, agents = self.encoder.width, settings.hyper_width, spec.num_agents
        self.num_actions = spec.heads[0].size
        self.gains, self.offsets = _mlp(inputs, hidden, agents, 1.0), _mlp(inputs, hidden, agents, 0.0)
        self.keys, self.by_state = _mlp(inputs, hidden, _QPLEX_HEADS, 1.0), _mlp(inputs, hidden, _QPLEX_HEADS * agents)
        self.by_action = _mlp(inputs + agents * self.num_actions, hidden, _QPLEX_HEADS * agents)

    def mix(self, choices: AgentValues, state: Tensor) -> Tensor:
        gains = self.gains(state).abs()
        values = gains * choices.value + self.offsets(state)
        advantages = (gains * (choices.value - choices.best_value)).detach()
        joint = (choices.action[..., None] == torch.arange(self.num_actions, device=state.device)).flatten(1).float()
        gates = self.by_state(state).sigmoid() * self.by_action(torch.cat([state, joint], dim=1)).sigmoid()
        weights = (self.keys(state).abs()[..., None] * gates.unflatten(1, (_QPLEX_HEADS, -1))).sum(dim=1)
        return (values + (weights - 1) * advantages).sum(dim=1)


MIXERS: dict[str, type[Mixer]] = {"vdn": Mixer, "qmix": QMixer, "qplex": QplexMixer}
