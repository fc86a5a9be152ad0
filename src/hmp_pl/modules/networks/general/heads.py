"""Logits for any action heads: plain choices, pointers at entities, and choices of a cell."""

import math

import torch
from torch import Tensor, nn

from hmp_pl.config.models import EncoderSettings
from hmp_pl.envs.protocol import ActionHead, TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.networks.common.layers import linear
from hmp_pl.modules.networks.general.encoder import Percept, has_entities
from hmp_pl.modules.networks.general.grids import convolution
from hmp_pl.modules.networks.relative.features import RelativeFeatures, RelativeSightings

_QUIET = 0.01  # the gain of a last layer, so that a new policy is close to uniform
_FIRST_SPREAD = 0.5  # of half the range


class PlainChoice(nn.Module):
    """A logit of its own for each action."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.choose = linear(width, size, _QUIET)

    def forward(self, hidden: Tensor, percept: Percept) -> Tensor:
        return self.choose(hidden)


class Normal(nn.Module):
    """For all continuous heads: a mean, and a spread that is learned but does not depend on what the agent sees."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.mean = linear(width, count, _QUIET)
        self.log_spread = nn.Parameter(torch.full((count,), math.log(_FIRST_SPREAD)))

    def forward(self, hidden: Tensor) -> Tensor:
        """[sample, head, 2]"""
        mean = self.mean(hidden)
        return torch.stack([mean, self.log_spread.expand_as(mean)], dim=2)


class Pointer(nn.Module):
    """Scores each entity in sight, in the light of the agent's whole situation."""

    def __init__(self, settings: EncoderSettings, num_scores: int = 1) -> None:
        super().__init__()
        self.ask = linear(settings.width, settings.entity_width, 0.7)
        self.score = linear(settings.entity_width, num_scores, _QUIET)

    def forward(self, hidden: Tensor, percept: Percept) -> Tensor:
        """[score, sighting]"""
        scores = self.score(percept.seen.slots.spread(self.ask(hidden)).add_(percept.entities).relu_()).T
        return scores if percept.noticed is None else scores * percept.noticed


class SlotChoice(nn.Module):
    """Action `i` is the entity in slot `i`. Any further actions, such as "nobody", are plain."""

    def __init__(self, size: int, num_slots: int, settings: EncoderSettings) -> None:
        super().__init__()
        self.size, self.pointer = size, Pointer(settings)
        self.rest = PlainChoice(size - num_slots, settings.width) if size > num_slots else None

    def forward(self, hidden: Tensor, percept: Percept) -> Tensor:
        logits = percept.seen.slots.lay_out(self.pointer(hidden, percept)[0])
        return logits[:, : self.size] if self.rest is None else torch.cat([logits, self.rest(hidden, percept)], dim=1)


class RowChoice(nn.Module):
    """An action that names a row gains that entity's score while it is in sight."""

    target_rows: Tensor

    def __init__(self, head: ActionHead, num_rows: int, settings: EncoderSettings) -> None:
        super().__init__()
        self.num_rows, self.pointer, self.plain = num_rows, Pointer(settings), PlainChoice(head.size, settings.width)
        self.register_buffer("target_rows", torch.tensor(head.target_rows), persistent=False)

    def forward(self, hidden: Tensor, percept: Percept) -> Tensor:
        seen, scores = percept.seen, self.pointer(hidden, percept)[0]
        return self.plain(hidden, percept) + seen.slots.table(scores, seen.row, self.target_rows, self.num_rows)


class CellChoice(nn.Module):
    """Action `i` is cell `i`, scored from the 5 x 5 cells around it. Any further actions are plain."""

    def __init__(self, size: int, shape: tuple[int, int, int], settings: EncoderSettings) -> None:
        super().__init__()
        num_cells, channels = math.prod(shape[1:]), settings.channels
        self.look, self.ask = convolution(shape[0], channels), linear(settings.width, channels, 0.7)
        self.score = convolution(channels, 1)
        self.score.weight.data.mul_(_QUIET)
        self.places = nn.Parameter(torch.zeros(num_cells))  # a liking for corners, say
        self.rest = PlainChoice(size - num_cells, settings.width) if size > num_cells else None

    def forward(self, hidden: Tensor, percept: Percept) -> Tensor:
        cells = (self.look(percept.grid) + self.ask(hidden)[..., None, None]).relu_()
        logits = self.score(cells).flatten(1) + self.places
        return logits if self.rest is None else torch.cat([logits, self.rest(hidden, percept)], dim=1)


def _head(number: int, spec: TeamSpec, settings: EncoderSettings) -> nn.Module:
    head = spec.heads[number]
    if head.points_at == "cells":
        if spec.grid_shape is None or head.size < math.prod(spec.grid_shape[1:]):
            raise UserError(
                f"action head {number} points at cells, so it needs a grid and an action for each cell; "
                f"it has {head.size} actions and the grid's shape is {spec.grid_shape}"
            )
        return CellChoice(head.size, spec.grid_shape, settings)
    if head.points_at != "slots" and max(head.target_rows) < 0:
        return PlainChoice(head.size, settings.width)
    if not has_entities(spec):
        raise UserError(f"action head {number} points at entities, so the observation needs rows and slots")
    if head.points_at == "slots":
        return SlotChoice(head.size, spec.num_slots, settings)
    return RowChoice(head, spec.num_rows, settings)


class Steering(nn.Module):
    """With geometry: the relative network's logits, for the actions of all heads."""

    def __init__(self, spec: TeamSpec, settings: EncoderSettings) -> None:
        super().__init__()
        self.features, self.pointer = RelativeFeatures(spec), Pointer(settings, num_scores=3)
        self.plain = PlainChoice(self.features.num_choices, settings.width)

    def forward(self, hidden: Tensor, percept: Percept) -> Tensor:
        assert isinstance(percept.seen, RelativeSightings)
        return self.features.logits(percept.seen, self.pointer(hidden, percept), self.plain(hidden, percept))


class Heads(nn.Module):
    def __init__(self, spec: TeamSpec, settings: EncoderSettings) -> None:
        super().__init__()
        self.sizes = spec.head_sizes
        self.continuous = [number for number, head in enumerate(spec.heads) if head.bounds]
        discrete = [number for number, head in enumerate(spec.heads) if not head.bounds]
        unsteered = [number for number in discrete if spec.heads[number].points_at or not spec.geometry]
        self.heads = nn.ModuleDict({str(number): _head(number, spec, settings) for number in unsteered})
        self.steering = Steering(spec, settings) if len(unsteered) < len(discrete) else None
        self.normal = Normal(len(self.continuous), settings.width) if self.continuous else None

    def forward(self, hidden: Tensor, percept: Percept) -> Tensor:
        steered = self.steering(hidden, percept).split(self.sizes, dim=1) if self.steering is not None else ()
        logits = dict(enumerate(steered)) | {int(number): head(hidden, percept) for number, head in self.heads.items()}
        if self.normal is not None:
            logits |= dict(zip(self.continuous, self.normal(hidden).unbind(dim=1), strict=True))
        return torch.cat([logits[number] for number in range(len(self.sizes))], dim=1).float()
