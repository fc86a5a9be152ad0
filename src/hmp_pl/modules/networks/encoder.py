"""From one agent's observation to one vector, for any spec."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hmp_pl.config.models import EncoderSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.networks.grids import GridEncoder
from hmp_pl.modules.networks.layers import Modulation, linear, marked, pick
from hmp_pl.modules.networks.sightings import PlainFeatures, Sightings
from hmp_pl.records import Context


@dataclass(frozen=True)
class Percept:
    hidden: Tensor  # [sample, width]
    agent: Tensor  # [sample]: its number in the team
    seen: Sightings
    entities: Tensor | None  # [sighting, entity width]
    grid: Tensor | None  # [sample, channel, row, column], standardised


def has_entities(spec: TeamSpec) -> bool:
    return min(spec.num_rows, spec.num_slots, spec.num_features) > 0


class EntityEncoder(nn.Module):
    """The viewer's own vector joins in, so that an entity can be placed relative to it."""

    def __init__(self, features: PlainFeatures, width: int) -> None:
        super().__init__()
        self.encode = linear(features.num_sighting_features, width)
        self.viewpoint = linear(features.num_own_features, width, 1.0) if features.num_own_features else None
        self.refine = linear(width, width)

    def forward(self, seen: Sightings) -> Tensor:
        entities = self.encode(seen.features)
        if self.viewpoint is not None:
            entities = entities + seen.by_agent.spread(self.viewpoint(seen.own))
        return self.refine(entities.relu_()).relu_()


class Encoder(nn.Module):
    agent_types: Tensor

    def __init__(self, spec: TeamSpec, settings: EncoderSettings, *, hyper_network: bool) -> None:
        super().__init__()
        narrow, wide = settings.entity_width, settings.width
        self.features = features = PlainFeatures(spec)
        self.register_buffer("agent_types", torch.tensor(spec.agent_types), persistent=False)
        self.kinds = nn.Parameter(torch.zeros(spec.num_types, wide))
        self.identities = nn.Parameter(torch.zeros(spec.num_agents, wide)) if settings.identity else None
        self.recall = linear(features.num_own_features, wide, 1.0) if features.num_own_features else None
        self.entities = EntityEncoder(features, narrow) if has_entities(spec) else None
        if self.entities is not None:
            self.gather = linear(features.num_groups * narrow, wide, 1.0)
            self.pool_scale = (features.num_groups / spec.num_slots) ** 0.5
        self.grid = GridEncoder(spec.grid_shape, settings.channels, wide) if spec.grid_shape else None
        self.modulation = Modulation(spec, wide) if hyper_network else None
        self.mix = linear(wide, wide)

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor) -> Percept:
        samples, seen = marked(acting), self.features.sightings(observation, acting)
        agent = samples % acting.shape[1]
        by_agent = self.kinds.index_select(0, self.agent_types)
        hidden = (by_agent if self.identities is None else by_agent + self.identities).index_select(0, agent)
        entities = grid = None
        if self.recall is not None:
            hidden = hidden + self.recall(seen.own)
        if self.entities is not None:
            entities = self.entities(seen)
            pooled = seen.by_agent_and_group.sum(entities).view(len(samples), self.gather.in_features)
            hidden = hidden + self.gather(pooled * self.pool_scale)
        if self.grid is not None and observation.grid is not None:
            grid = self.grid.standardise(pick(observation.grid, samples))
            hidden = hidden + self.grid(grid)
        if self.modulation is not None:
            hidden = self.modulation(hidden, context.table, pick(context.index, samples))
        return Percept(self.mix(hidden.relu()).relu_(), agent, seen, entities, grid)

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        self.features.update_statistics(observation)
        if self.grid is not None and observation.grid is not None:
            self.grid.update_statistics(observation.grid.flatten(0, 1), marked(observation.alive))
