"""What rewards are paid for.

The facts are numpy's arrays on a CPU, and tensors on a GPU. So a reward uses what both share, through `step.xp`.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.native.state import Tally
from hmp_pl.errors import UserError

Array = Any  # of either library
RUNNING, TIME_UP, LOST = map(int, (EndReason.RUNNING, EndReason.TIME_UP, EndReason.LOST))  # quicker than enums


def _tally(tally: Tally, meaning: str) -> property:
    name, row = tally.name.lower(), int(tally)

    def read(step: "Step") -> Array:
        if step.tallies is None:
            raise UserError(f"reads {name}, which no Unreal server reports; use hp_change, or env.backend=native")
        return step.tallies[:, row]

    return property(read, doc=f"[env, unit]: {meaning}")


@dataclass(frozen=True)
class Step:
    """What has just happened in a batch of worlds, as the referee saw it before any restart."""

    alive: Array  # bool [env, unit]
    died: Array  # bool [env, unit]
    hp: Array  # [env, unit]; -1 for the classes that report none
    hp_change: Array  # [env, unit]: over the step; 0 for the classes that report none
    position: Array  # [env, unit, 3]: where it is, or was when it was last reported alive
    object_position: Array  # [env, object, 3]
    deaths: Array  # [env, team]
    flags_held: Array  # [env, team]
    steps_at_centre: Array  # [env, team]: over its units and the episode
    ranking: Array  # [env, team]: 0 for the winner, 1 for a loser, or DRAW, as it also is before the end
    end_reason: Array  # [env]
    wiped_out: Array  # [env]: the team, if that ended the episode, or -1
    broken_out: Array  # [env]: at the end, team 0's survivors that are not between its living enemies, along x
    length: Array  # [env]: the episode's steps so far
    is_member: Array  # bool [unit, team]
    tallies: Array | None  # [env, `Tally`, unit], from the simulator

    damage_dealt = _tally(Tally.DAMAGE_DEALT, "the hit points that its shots took from others")
    damage_taken = _tally(Tally.DAMAGE_TAKEN, "the hit points that shots and rules took from it")
    healing_given = _tally(Tally.HEALING_GIVEN, "the hit points that it gave back to others")
    healing_taken = _tally(Tally.HEALING_TAKEN, "the hit points that drones and rules gave back to it")
    kills = _tally(Tally.KILLS, "how many units its shots finished")

    @property
    def xp(self) -> Any:
        """The library that the arrays belong to."""
        return np if isinstance(self.alive, np.ndarray) else sys.modules["torch"]

    @property
    def ended(self) -> Array:
        """bool [env]. A lost server's episode has no end."""
        return (self.end_reason != RUNNING) & (self.end_reason != LOST)

    @property
    def won(self) -> Array:
        """bool [env, team], on the step that ends an episode."""
        return self.ranking == 0

    def real(self, values: Array) -> Array:
        """Flags or counts as numbers in double precision."""
        return self.xp.asarray(values, dtype=self.xp.float64)

    def by_team(self, values: Array) -> Array:
        """[env, team]: the sums of `values` [env, unit] over each team."""
        return self.real(values) @ self.real(self.is_member)

    def map(self, change: Callable[[Array], Array]) -> "Step":
        return Step(*(None if fact is None else change(fact) for fact in vars(self).values()))
