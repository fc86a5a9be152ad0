"""Carries a relative actor's weights over to another roster of the same unit types, or to other obstacles."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from hmp_pl.envs.protocol import TeamSpec


@dataclass(frozen=True)
class _Labels:
    """What the rows and columns stand for, in the order that `RelativeFeatures` gives them."""

    roles: list[Hashable]
    types: list[Hashable]
    classes: list[Hashable]
    actions: list[tuple[Hashable, int]]  # an attack's is its target's role, and which of that role it is

    @property
    def targets(self) -> list[Hashable]:
        return [label for label in self.classes if label in self.roles]

    @classmethod
    def of(cls, spec: TeamSpec) -> Self:
        assert spec.geometry is not None
        kinds = [spec.geometry.kind_names[kind] for kind in spec.geometry.row_kinds]
        roles = list(zip(spec.geometry.row_sides, kinds, strict=True))
        classes: list[Hashable] = []
        actions, count = [], Counter[Hashable]()
        for head in spec.heads:
            for name, row, direction in zip(head.names, head.target_rows, head.directions, strict=True):
                label: Hashable = roles[row] if row >= 0 else name
                classes.append("move" if row < 0 and any(direction) else label)
                actions.append((label, count[label]))
                count[label] += 1
        return cls(list(dict.fromkeys(roles)), list(spec.type_names), list(dict.fromkeys(classes)), actions)


def can_refit(trained: TeamSpec, wanted: TeamSpec) -> bool:
    """Whether they differ only in how many units of each type take part."""
    if trained.geometry is None or wanted.geometry is None:
        return False
    old, new = _Labels.of(trained), _Labels.of(wanted)
    orders = [{label for label, _ in one.actions if isinstance(label, str)} for one in (old, new)]
    senses = [replace(one, row_sides=(), row_kinds=()) for one in (trained.geometry, wanted.geometry)]
    is_known = set(new.roles) <= set(old.roles) and set(new.classes) <= set(old.classes)
    return is_known and orders[0] == orders[1] and senses[0] == senses[1]


def has_same_teams(trained: TeamSpec, wanted: TeamSpec) -> bool:
    """Whether they differ only in what stands on the field besides the teams."""

    def of_teams(spec: TeamSpec) -> TeamSpec:
        assert spec.geometry is not None
        count = sum(side < 2 for side in spec.geometry.row_sides)
        geometry = replace(
            spec.geometry, row_sides=spec.geometry.row_sides[:count], row_kinds=spec.geometry.row_kinds[:count]
        )
        return replace(spec, num_rows=count, geometry=geometry)

    return of_teams(trained).fits(of_teams(wanted))


def _places(old: Sequence[Hashable], new: Sequence[Hashable], first: int = 0) -> list[int]:
    return [first + old.index(label) for label in new]


def refitted(
    weights: Mapping[str, Tensor], trained: TeamSpec, wanted: TeamSpec, *, has_clock: bool
) -> dict[str, Tensor]:
    """The actor then plays `wanted` as it would its own roster with the other units dead.

    Where a type has more enemies than it had in training, they take the weights of those in turn.
    """
    old, new, fitted = _Labels.of(trained), _Labels.of(wanted), dict(weights)
    known = Counter(label for label, _ in old.actions)
    actions = [(label, number % known[label]) for label, number in new.actions]
    classes, num_types = _places(old.classes, new.classes), len(old.types)
    for name, values in weights.items():
        layer = name.removeprefix("network.")
        if layer == "encode.weight":
            first = values.shape[1] - len(old.roles) - num_types
            roles, types = _places(old.roles, new.roles, first), _places(old.types, new.types, first + len(old.roles))
            fitted[name] = values[:, [*range(first), *roles, *types]]
        elif layer == "recall.weight":
            # Any clock's counts come last, one for each role that can be attacked.
            first = len(old.classes) + trained.num_own_features - trained.heads[0].size + has_clock
            counts = _places(old.targets, new.targets, first) if has_clock else []
            fitted[name] = values[:, [*classes, *range(len(old.classes), first), *counts]]
        elif layer in ("choose.weight", "choose.bias"):
            fitted[name] = values[[*classes, *_places(old.actions, actions, len(old.classes)), -1]]
        elif layer == "modulation.generate.0.weight":
            fitted[name] = values[:, _places(old.types, new.types) + _places(old.types, new.types, num_types)]
            # A type that is missing counts as played by the frontier, whose skill is 1.
            missing = torch.tensor([label not in new.types for label in old.types])
            bias = name.removesuffix("weight") + "bias"
            fitted[bias] = weights[bias] + values[:, :num_types][:, missing].sum(dim=1)
    return fitted
