"""From one agent's observation to one vector, for any spec."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from hmp_pl.config.models import EncoderSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.networks.common.layers import FiLM, linear, normalised_relu, product
from hmp_pl.modules.networks.common.sightings import PlainFeatures, Sightings
from hmp_pl.modules.networks.general.grids import GridEncoder
from hmp_pl.modules.networks.general.surroundings import FovealEncoder, OffsetFeatures
from hmp_pl.modules.networks.relative.features import RelativeFeatures
from hmp_pl.modules.networks.relative.kernels.features import CompiledFeatures
from hmp_pl.tensors.records import Context
from hmp_pl.tensors.shapes import marked, pick


@dataclass(frozen=True)
class Percept:
    hidden: Tensor  # [sample, width]
    samples: Tensor | None  # [sample]: indices into the flattened env and agent axes, or None for every agent
    seen: Sightings
    entities: Tensor  # [sighting, entity width]
    grid: Tensor | None  # [sample, channel, row, column], standardised
    noticed: Tensor | None = None  # bool [sighting]: those that a pointer may score, if not all


def has_entities(spec: TeamSpec) -> bool:
    return min(spec.num_rows, spec.num_slots, spec.num_features) > 0


def activation(settings: EncoderSettings) -> Callable[[Tensor], Tensor]:
    return normalised_relu if settings.layer_norm else torch.relu


def _features(spec: TeamSpec) -> PlainFeatures | RelativeFeatures:
    if spec.geometry:
        return CompiledFeatures(spec)
    return PlainFeatures(spec) if spec.cell_feature is None else OffsetFeatures(spec, spec.cell_feature)


def _grid_encoder(spec: TeamSpec, settings: EncoderSettings) -> GridEncoder | FovealEncoder | None:
    if spec.grid_shape is None:
        return None
    if spec.cell_feature is None:
        return GridEncoder(spec.grid_shape, settings.channels, settings.width)
    return FovealEncoder(spec.grid_shape, settings.width)


class EntityEncoder(nn.Module):
    def __init__(self, features: PlainFeatures | RelativeFeatures, width: int) -> None:
        super().__init__()
        self.encode = linear(features.num_sighting_features, width)
        # Plain features need the viewer's own vector and a second layer to be placed relative to the viewer.
        is_plain = isinstance(features, PlainFeatures)
        self.viewpoint = (
            linear(features.num_own_features, width, 1.0) if is_plain and features.num_own_features else None
        )
        self.refine = linear(width, width) if is_plain else None

    def forward(self, seen: Sightings) -> Tensor:
        entities = self.encode(seen.features)
        if self.viewpoint is not None:
            entities = entities + seen.slots.spread(self.viewpoint(seen.own))
        return entities.relu_() if self.refine is None else self.refine(entities.relu_()).relu_()


class Senses(nn.Module):
    """Encodes each entity in sight, and sums all else (type, identity, own vector, grid) into `hidden`."""

    agent_types: Tensor  # [agent, type], one-hot

    def __init__(self, spec: TeamSpec, settings: EncoderSettings) -> None:
        super().__init__()
        wide = settings.width
        self.features = features = _features(spec)
        self.register_buffer("agent_types", torch.eye(spec.num_types)[list(spec.agent_types)], persistent=False)
        self.kinds = nn.Parameter(torch.zeros(spec.num_types, wide))
        self.identities = nn.Parameter(torch.zeros(spec.num_agents, wide)) if settings.identity else None
        self.recall = linear(features.num_own_features, wide, 1.0) if features.num_own_features else None
        self.entities = EntityEncoder(features, settings.entity_width) if has_entities(spec) else None
        self.grid = _grid_encoder(spec, settings)

    def forward(self, observation: Observation[Tensor], acting: Tensor | None) -> Percept:
        samples = marked(acting)
        seen, biases = self.features.sightings(observation, samples), product(self.agent_types, self.kinds)
        biases = biases if self.identities is None else biases + self.identities
        hidden, grid = pick(biases.expand(len(observation.alive), -1, -1), samples), None
        if self.recall is not None:
            hidden = hidden + self.recall(seen.own)
        if self.grid is not None and observation.grid is not None:
            grid = self.grid.standardise(pick(observation.grid, samples))
            hidden = hidden + self.grid(grid)
        return Percept(hidden, samples, seen, seen.features if self.entities is None else self.entities(seen), grid)

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        if isinstance(self.features, PlainFeatures):
            self.features.update_statistics(observation)
        if isinstance(self.grid, GridEncoder) and observation.grid is not None:
            self.grid.update_statistics(observation.grid, observation.alive)


class Mixer(nn.Module):
    """A hidden layer, whose input the league's context may modulate."""

    def __init__(self, spec: TeamSpec, settings: EncoderSettings, *, hyper_network: bool) -> None:
        super().__init__()
        width, self.activate = settings.width, activation(settings)
        self.modulation = FiLM(spec, width) if hyper_network else None
        self.mix = linear(width, width)

    def forward(self, hidden: Tensor, context: Context, samples: Tensor | None) -> Tensor:
        if self.modulation is not None:
            hidden = self.modulation(hidden, context.table, pick(context.index, samples))
        return self.activate(self.mix(self.activate(hidden)))


class Encoder(nn.Module):
    """Sums the entities within each group of slots, so that their order means nothing."""

    def __init__(self, spec: TeamSpec, settings: EncoderSettings, *, hyper_network: bool) -> None:
        super().__init__()
        self.senses, self.mixer = Senses(spec, settings), Mixer(spec, settings, hyper_network=hyper_network)
        num_groups, self.gather = self.senses.features.num_groups, None
        if has_entities(spec):
            self.gather = linear(num_groups * settings.entity_width, settings.width, 1.0)
            self.pool_scale = (num_groups / spec.num_slots) ** 0.5

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> Percept:
        percept: Percept = self.senses(observation, acting)
        hidden = percept.hidden
        if self.gather is not None:
            pooled = percept.seen.slots.sum_by_group(percept.entities)
            hidden = hidden.add(self.gather(pooled), alpha=self.pool_scale)
        return replace(percept, hidden=self.mixer(hidden, context, percept.samples))
