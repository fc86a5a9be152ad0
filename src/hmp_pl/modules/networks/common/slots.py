"""A row for each filled slot of each sample, such as the entities that an agent sees or the units on a field.

A CPU lists only the filled slots. With fixed shapes every slot has a row, and a mask keeps the empty ones from
counting. A network is written once against the methods that the two have in common.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from hmp_pl.modules.networks.common.runs import Runs
from hmp_pl.tensors.shapes import are_fixed


@dataclass(frozen=True)
class MaskedSlots:
    filled: Tensor  # bool [sample, slot]
    group_sizes: tuple[int, ...]  # a group is so many consecutive slots

    def take(self, block: Tensor) -> Tensor:
        """From [sample, slot, ...] to [row, ...]."""
        return block.flatten(0, 1)

    def lay_out(self, rows: Tensor) -> Tensor:
        """From [row, ...] to [sample, slot, ...], with zeros in the empty slots."""
        empty = ~self.filled.reshape(*self.filled.shape, *[1] * (rows.dim() - 1))
        return rows.unflatten(0, self.filled.shape).masked_fill(empty, 0)

    def clear(self, rows: Tensor) -> Tensor:
        """Puts zeros in the rows of empty slots, since even a masked NaN would spoil a gradient."""
        return self.take(self.lay_out(rows))

    def spread(self, per_sample: Tensor) -> Tensor:
        """From [sample, ...] to [row, ...]."""
        return self.take(per_sample[:, None].expand(*self.filled.shape, *per_sample.shape[1:])).contiguous()

    def sum(self, rows: Tensor) -> Tensor:
        """From [row, feature] to [sample, feature]."""
        return self.lay_out(rows).sum(dim=1)

    def sum_by_group(self, rows: Tensor) -> Tensor:
        """From [row, feature] to [sample, group * feature]."""
        return torch.cat([group.sum(dim=1) for group in self.lay_out(rows).split(self.group_sizes, dim=1)], dim=1)

    def table(self, scores: Tensor, keys: Tensor, wanted: Tensor, num_keys: int) -> Tensor:
        """From `scores` and `keys` [row] to the score [sample, column] of each `wanted` key, or 0. None has key -1."""
        return self.sum(scores[:, None] * (keys[:, None] == wanted))


@dataclass(frozen=True)
class ListedSlots:
    """Has the methods of `MaskedSlots`."""

    slot: Tensor  # [row]
    num_slots: int
    by_sample: Runs
    by_group: Runs
    num_groups: int

    def _places(self) -> Tensor:
        return self.slot.add(self.by_sample.run_of_row, alpha=self.num_slots)

    def take(self, block: Tensor) -> Tensor:
        return block.flatten(0, 1).index_select(0, self._places())

    def lay_out(self, rows: Tensor) -> Tensor:
        shape = len(self.by_sample.starts), self.num_slots
        return (
            rows.new_zeros(shape[0] * shape[1], *rows.shape[1:])
            .index_copy_(0, self._places(), rows)
            .unflatten(0, shape)
        )

    def clear(self, rows: Tensor) -> Tensor:
        return rows

    def spread(self, per_sample: Tensor) -> Tensor:
        return self.by_sample.spread(per_sample)

    def sum(self, rows: Tensor) -> Tensor:
        return self.by_sample.sum(rows)

    def sum_by_group(self, rows: Tensor) -> Tensor:
        return self.by_group.sum(rows).view(len(self.by_sample.starts), self.num_groups * rows.shape[1])

    def table(self, scores: Tensor, keys: Tensor, wanted: Tensor, num_keys: int) -> Tensor:
        num_samples, places = len(self.by_sample.starts), (keys + 1).add(self.by_sample.run_of_row, alpha=num_keys + 1)
        by_key = scores.new_zeros(num_samples * (num_keys + 1)).scatter_add_(0, places, scores)
        return by_key.view(num_samples, num_keys + 1).gather(1, (wanted + 1).expand(num_samples, -1))


Slots = MaskedSlots | ListedSlots


def slots_of(filled: Tensor, group_sizes: tuple[int, ...]) -> Slots:
    """The form that suits the device, for the mask `filled` [sample, slot]."""
    (num_samples, num_slots), num_groups = filled.shape, len(group_sizes)
    if are_fixed(filled) or not num_slots:
        return MaskedSlots(filled, group_sizes)
    sample, slot = filled.nonzero().T.contiguous()
    by_sample = by_group = Runs.of(sample, num_samples)
    if num_groups > 1:
        groups = slot.new_tensor([group for group, size in enumerate(group_sizes) for _ in range(size)])
        by_group = Runs.of(sample * num_groups + groups.index_select(0, slot), num_samples * num_groups)
    return ListedSlots(slot, num_slots, by_sample, by_group, num_groups)
