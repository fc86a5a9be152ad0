"""Tells an actor how long it has played and how many enemies are left, from its own history and its legal actions."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, TeamSpec
from hmp_pl.modules.networks.common.layers import if_acting, memory_of, product
from hmp_pl.modules.networks.common.module import FixedShapeModule
from hmp_pl.tensors.records import Context, PackedActor, has_hooks, takes_everyone
from hmp_pl.tensors.shapes import pick

# Neither depends on the task, so that the inputs mean the same with any roster and any time limit.
_PER_STEP, _PER_TARGET = 1 / 64, 1 / 4


def _target_roles(spec: TeamSpec) -> Tensor:
    """[action, role]: what each action aims at, with the roles in the order of their first actions."""
    assert spec.geometry is not None
    of_row = list(zip(spec.geometry.row_sides, spec.geometry.row_kinds, strict=True))
    aims = [of_row[row] if row >= 0 else None for head in spec.heads for row in head.target_rows]
    return torch.tensor([[float(aim == role) for role in dict.fromkeys(aims) if role] for aim in aims])


def with_clock(spec: TeamSpec) -> TeamSpec:
    """The team as the network within a `ClockedActor` sees it."""
    return replace(spec, num_own_features=spec.num_own_features + 1 + _target_roles(spec).shape[1])


class ClockedActor(FixedShapeModule):
    """Adds to `own` the steps that the agent has taken, and how many units of each role it may attack."""

    memory_size = 1
    target_roles: Tensor

    def __init__(self, network: Any, spec: TeamSpec) -> None:
        super().__init__()
        self.network: nn.Module = network
        self.register_buffer("target_roles", _PER_TARGET * _target_roles(spec), persistent=False)

    @property
    def fixed_shapes(self) -> bool:  # type: ignore[override]
        return takes_everyone(self.network)

    def _own(self, own: Tensor, memory: Tensor, legal: Tensor) -> Tensor:
        targets = product(legal.to(own.dtype), self.target_roles)
        return torch.cat([own, memory[..., :1], targets], dim=-1)

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> Tensor:
        own = self._own(observation.own, memory_of(observation), observation.legal)
        return self.network(replace(observation, own=own, memory=None), context, acting)

    def step(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> tuple[Tensor, Tensor]:
        clock = pick(memory_of(observation), acting)
        return self.forward(observation, context, acting), if_acting(_ticked(clock), clock, observation, acting)

    def packed_actor(self) -> PackedActor | None:
        packed: Any = None if has_hooks(self) else self.network.packed_actor()  # type: ignore[operator]

        def outputs(observation: Observation[Array], table: Array, index: Array, samples: Array) -> Any:
            # Only the worlds in which it acts, which in a league are few of many.
            count = observation.alive.shape[1]
            first, end = samples[0] // count, samples[-1] // count + 1
            seen, samples = observation.map(lambda block: block[first:end]), samples - first * count
            assert seen.memory is not None
            own = self._own(*map(torch.from_numpy, (seen.own, seen.memory, seen.legal))).numpy()
            logits = packed(replace(seen, own=own), table, index[first:end], samples)
            return None if logits is None else (logits, _ticked(seen.memory[..., 0].take(samples)[:, None]))

        return outputs if packed else None


def _ticked(clock: Any) -> Any:
    return clock + _PER_STEP
