"""An observation: one table of entities, and for each agent the rows that it sees."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

EMPTY_SLOT = -1  # nobody is in sight to fill it
ABSENT_SLOT = -2  # it could not be filled: the observer is dead, or the roster is too short

A = TypeVar("A")
B = TypeVar("B")


@dataclass(frozen=True)
class Observation(Generic[A]):
    """Numpy arrays in an environment, tensors in the learner.

    An actor may read `own`, `grid`, `memory` and the rows that `views` names.
    Only a critic may read other rows or `state`.
    """

    entities: A  # float32 [env, row, feature]
    views: A  # int16 [env, agent, slot]: a row, or a negative number
    own: A  # float32 [env, agent, feature]
    state: A  # float32 [env, feature]
    legal: A  # bool [env, agent, action], the heads side by side; never all false within a head
    alive: A  # bool [env, agent]
    grid: A | None = None  # float32 or uint8 [env, agent, channel, row, column]; a uint8 of 255 stands for 1
    waiting: A | None = None  # bool [env, agent]: alive, but it is another's turn
    memory: A | None = None  # float32 [env, agent, feature]: the actor's own, added by the learner; 0 as a life starts

    @property
    def blocks(self) -> dict[str, A]:
        """Those that are present."""
        return {name: block for name, block in vars(self).items() if block is not None}

    @property
    def to_act(self: "Observation[Any]") -> A:
        """bool [env, agent]"""
        return self.alive if self.waiting is None else self.alive & ~self.waiting

    def map(self, change: Callable[[A], B]) -> "Observation[B]":
        return Observation(**{name: change(block) for name, block in self.blocks.items()})

    def dense(self: "Observation[NDArray[Any]]") -> NDArray[np.float32]:
        """Unreal-MAP's layout, [env, agent, slot, feature]: zeros in an empty slot and NaN in an absent one."""
        worlds = np.arange(len(self.entities))[:, None, None]
        slots = self.entities[worlds, np.maximum(self.views, 0)]
        slots[self.views == EMPTY_SLOT] = 0
        slots[self.views == ABSENT_SLOT] = np.nan
        return slots
