"""The entities that an agent saw lately, kept in its memory."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from hmp_pl.envs.protocol import TeamSpec


@dataclass(frozen=True)
class History:
    """As many places as the agent has slots, the newest first. An entity seen twice is in it twice."""

    memory: Tensor  # [sample, place, 1 + feature]: the row plus one, or 0 in an empty place, and the row as it was

    @staticmethod
    def size(spec: TeamSpec) -> int:
        return spec.num_slots * (1 + spec.num_features)

    @classmethod
    def of(cls, memory: Tensor, spec: TeamSpec) -> Self:
        """From `memory` [sample, feature]."""
        return cls(memory[:, : cls.size(spec)].unflatten(1, (spec.num_slots, -1)))

    @property
    def views(self) -> Tensor:
        return self.memory[..., 0].long() - 1

    @property
    def entities(self) -> Tensor:
        return self.memory[..., 1:]

    def after_seeing(self, views: Tensor, entities: Tensor) -> Tensor:
        """The next memory [sample, feature], from `views` [sample, slot] and their `entities`."""
        num_places = self.memory.shape[1]
        entries = torch.cat([torch.cat([views[..., None] + 1, entities], dim=2), self.memory], dim=1)
        is_gap = torch.nn.functional.pad((views < 0).long(), (0, num_places))
        turn = torch.arange(2 * num_places, device=views.device) + 2 * num_places * is_gap
        return entries.gather(1, turn.argsort(dim=1)[:, :num_places, None].expand_as(self.memory)).flatten(1)
