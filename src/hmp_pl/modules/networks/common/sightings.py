"""What agents see, as one entry for each filled slot."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.networks.common.history import History
from hmp_pl.modules.networks.common.slots import Slots, slots_of
from hmp_pl.modules.networks.general.scaling import BoundedNormaliser
from hmp_pl.tensors.shapes import marked, pick


@dataclass(frozen=True)
class Sightings:
    """One entry for each entity that each acting agent sees, itself included."""

    features: Tensor  # [sighting, feature]
    row: Tensor  # [sighting]
    slots: Slots
    own: Tensor  # [sample, feature]


def whose(observation: Observation[Tensor], samples: Tensor | None) -> tuple[Tensor, Tensor]:
    """The env and the agent of each sample."""
    num_envs, num_agents = observation.alive.shape
    if samples is None:
        samples = torch.arange(num_envs * num_agents, device=observation.alive.device)
    return samples // num_agents, samples % num_agents


def in_sight(
    observation: Observation[Tensor], samples: Tensor | None, history: History | None, group_sizes: tuple[int, ...]
) -> tuple[Slots, Tensor, Tensor]:
    """The slots of the samples' views, or else of their `history`, and each sighting's row and entity."""
    views = history.views if history else pick(observation.views, samples)
    slots = slots_of(views >= 0, group_sizes)
    row = slots.take(views).long().clamp(min=0)
    if history:
        return slots, row, slots.take(history.entities)
    first_row = slots.spread(whose(observation, samples)[0] * observation.entities.shape[1])
    return slots, row, slots.clear(pick(observation.entities, first_row + row))


class PlainFeatures(nn.Module):
    """The environment's own numbers, standardised."""

    num_groups = 1

    def __init__(self, spec: TeamSpec) -> None:
        super().__init__()
        self.entities, self.own = BoundedNormaliser(spec.num_features), BoundedNormaliser(spec.num_own_features)
        self.num_sighting_features, self.num_own_features = spec.num_features, spec.num_own_features

    def sightings(
        self, observation: Observation[Tensor], acting: Tensor | None, history: History | None = None
    ) -> Sightings:
        """What the acting agents see, or else what their `history` holds."""
        samples, num_slots = marked(acting), observation.views.shape[2]
        own = pick(observation.own, samples)
        if not (num_slots and observation.entities.shape[1]):  # a plain vector, for which the rest is most of the work
            nobody = slots_of(own.new_zeros(len(own), 0, dtype=torch.bool), (0,))
            features, row = own.new_zeros(0, self.num_sighting_features), own.new_zeros(0, dtype=torch.long)
            return Sightings(features, row, nobody, self.own(own))
        slots, row, entities = in_sight(observation, samples, history, (num_slots,))
        return Sightings(self.describe(entities, own, slots), row, slots, self.own(own))

    def describe(self, entities: Tensor, own: Tensor, slots: Slots) -> Tensor:
        """The features of `entities` [sighting, feature], for viewers whose vectors are `own` [sample, feature]."""
        return self.entities(entities)

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        self.own.take_in(observation.own.flatten(0, 1), observation.alive.flatten())
        views, (num_envs, num_rows, _) = observation.views.flatten(1).long(), observation.entities.shape
        seen = views.new_zeros(num_envs, num_rows + 1, dtype=torch.bool).scatter_(1, (views + 1).clamp(min=0), True)
        self.entities.take_in(observation.entities.flatten(0, 1), seen[:, 1:].flatten())
