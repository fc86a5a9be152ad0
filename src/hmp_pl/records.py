"""The records and protocols through which `modules` and `datamodules` meet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import torch
from torch import Tensor

from hmp_pl.envs.observation import Observation

# Finite, because minus infinity would turn the entropy into NaN.
_ILLEGAL_LOGIT = -1e9


@dataclass(frozen=True)
class Context:
    """Who an agent's teammates are. A batch holds few distinct contexts, so each is stored once."""

    table: Tensor  # [context, 2 * type]
    index: Tensor  # [env, agent]

    def select(self, envs: Tensor | slice) -> "Context":
        return Context(self.table, self.index[envs])


@dataclass(frozen=True)
class Batch:
    """Env steps to learn from, as whole teams. Unless noted, a field is [env, agent]."""

    observation: Observation[Tensor]
    context: Context
    actions: Tensor  # [env, agent, head]
    log_prob: Tensor  # when the action was chosen, under the policy without resonance
    advantage: Tensor
    returns: Tensor
    learning: Tensor  # acted, under the policy being trained
    valued: Tensor  # has a return for the critic to learn
    steps_to_live: Tensor  # 1 if the agent dies in this step; infinite if the segment does not show its death
    sequence_steps: int = 1  # the env axis is made of runs of so many consecutive steps of one world

    def __len__(self) -> int:
        return len(self.actions)

    def select(self, envs: Tensor | slice) -> "Batch":
        def pick(values: Tensor) -> Tensor:
            return values[envs] if isinstance(envs, slice) else values.index_select(0, envs)

        tensors: dict[str, Any] = {name: pick(one) for name, one in vars(self).items() if isinstance(one, Tensor)}
        return replace(self, observation=self.observation.map(pick), context=self.context.select(envs), **tensors)


class Actor(Protocol):
    def __call__(self, observation: Observation[Tensor], context: Context, acting: Tensor) -> Tensor:
        """Unmasked logits [sample, action] for the agents that `acting` [env, agent] marks, in row-major order."""


class RememberingActor(Actor, Protocol):
    """An actor with a `memory_size` above 0. It finds in `observation.memory` what it returned when it last acted."""

    memory_size: int

    def step(self, observation: Observation[Tensor], context: Context, acting: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and the acting agents' new memory [sample, feature]."""


def memory_size(actor: Actor) -> int:
    return getattr(actor, "memory_size", 0)


class Learner(Protocol):
    """What the data side needs of the module that trains one team."""

    team: int
    warmup_updates: int
    sequence_steps: int  # the longest run of consecutive steps that it wants kept together

    @property
    def device(self) -> torch.device: ...

    def value(self, observation: Observation[Tensor], context: Context) -> Tensor:
        """[env, agent]"""

    def finish_pass(self) -> bool:
        """Called after each pass over a segment; returns whether to make another."""


def log_probs_by_head(logits: Tensor, legal: Tensor, head_sizes: Sequence[int]) -> list[Tensor]:
    """The policy that `logits` stand for: one distribution over the legal actions of each head."""
    masked = torch.where(legal, logits, _ILLEGAL_LOGIT)
    return [head.log_softmax(dim=-1) for head in masked.split(list(head_sizes), dim=-1)]
