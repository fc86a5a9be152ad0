"""The arrays that pass between a task and an engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Protocol, Self

import numpy as np

from hmp_pl.compiler.language import BLOCK
from hmp_pl.compiler.memory import Device
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.endings import end_word
from hmp_pl.envs.uhmap.units.commands import Commands
from hmp_pl.envs.uhmap.units.roster import Roster


class Event(IntEnum):
    DESTROYED = 1  # subject: the UID
    HIT_WALL = 2  # subject: the UID; its DESTROYED follows
    END_EPISODE = 3  # subject: the team that was wiped out, or else the winner named, or -1
    CAUGHT = 4  # subject: the prey
    IMPACT = 5  # subject: the ship that a drop hit; its DESTROYED follows
    COLLISION = 6  # subject: a ship that touched another; its DESTROYED follows


def most_events(num_units: int) -> int:
    """In one step: the episode's end, and for each unit its death and one other."""
    return 2 * num_units + 1


@dataclass(frozen=True)
class WorldState:
    """What a server reports, for a batch of worlds. Of a dead unit only `alive` has a meaning."""

    alive: Array  # bool [env, unit]
    position: Array  # [env, unit, 3], cm
    velocity: Array  # [env, unit, 3], cm/s
    yaw: Array  # [env, unit], degrees
    hp: Array  # [env, unit]; -1 for the classes that report none
    max_speed: Array  # [env, unit]
    # Distances are about one tick older than the positions. An engine gives one of these two, and the other is empty.
    distance: Array  # [env, unit, unit]
    surveyed: Array  # [env, 4, unit]: x, y, z and alive (1 or 0) at that time; padded to whole blocks
    object_position: Array  # [env, object, 3]
    object_velocity: Array  # [env, object, 3]
    object_yaw: Array  # [env, object]
    flag_object: Array  # int32 [env, flag]: which of the objects it is
    flag_team: Array  # int32 [env, flag]: its holder's team, or -1
    events: Array  # int32 [env, event, 2]: kind and subject, in order, since the last step
    num_events: Array  # int32 [env]
    steps: Array  # int32 [env], since the reset
    end_reason: Array  # int32 [env]
    winner: Array  # int32 [env]: the team that the engine names, or -1

    @classmethod
    def allocate(
        cls, num_envs: int, num_units: int, num_objects: int, num_flags: int = 0, simulator: Device | None = None
    ) -> Self:
        """The simulator's is on its device, and holds a survey. A server's holds distances."""
        surveyed = simulator is not None

        def zeros(*shape: int, dtype: type = np.float32) -> Array:
            return (simulator or np).zeros((num_envs, *shape), dtype)

        return cls(
            alive=zeros(num_units, dtype=np.bool_),
            position=zeros(num_units, 3),
            velocity=zeros(num_units, 3),
            yaw=zeros(num_units),
            hp=zeros(num_units),
            max_speed=zeros(num_units),
            distance=zeros(0, 0) if surveyed else zeros(num_units, num_units),
            surveyed=zeros(4, num_units + -num_units % BLOCK if surveyed else 0),
            object_position=zeros(num_objects, 3),
            object_velocity=zeros(num_objects, 3),
            object_yaw=zeros(num_objects),
            flag_object=zeros(num_flags, dtype=np.int32),
            flag_team=zeros(num_flags, dtype=np.int32),
            events=zeros(most_events(num_units), 2, dtype=np.int32),
            num_events=zeros(dtype=np.int32),
            steps=zeros(dtype=np.int32),
            end_reason=zeros(dtype=np.int32),
            winner=zeros(dtype=np.int32),
        )

    def distances(self, world: int) -> Array:
        """[unit, unit], from either engine; 0 for those who were dead by then."""
        if self.distance.size:
            return self.distance[world]
        *axes, alive = self.surveyed[world, :, : self.alive.shape[1]]
        x, y, z = (np.square(axis[:, None] - axis) for axis in axes)
        return np.sqrt(x + y + z) * alive[:, None] * alive

    def strengths(self, world: int, roster: Roster) -> list[tuple[int, float]]:
        """Each team's survivors and their hit points, which compare in that order."""
        alive, hp = self.alive[world], self.hp[world]
        return [(int(alive[own].sum()), float(hp[own][alive[own]].sum(dtype=float))) for own in roster.members]

    def end_reason_text(self, world: int) -> str:
        """The server's word for why an episode that has just ended did so."""
        return end_word(self.end_reason.item(world), self.events.item(world, self.num_events.item(world) - 1, 1))


@dataclass(frozen=True)
class Spawn:
    """The start of one episode for each of some worlds."""

    position: Array  # [world, unit, 3]
    yaw: Array  # [world, unit]
    hp: Array  # [world, unit]; 0 for a unit that takes no part
    seed: Array  # uint64 [world], for the engine's own dice
    rosters: "Sequence[Roster] | None" = None  # for each server, if a curriculum varies the units' values


class Engine(Protocol):
    state: WorldState

    def power_on(self) -> None:
        """Forget what outlasts an episode, as a freshly started server would."""

    def reset(self, worlds: Array, spawn: Spawn) -> None:
        """Start new episodes in the listed worlds and show their spawn state."""

    def step(self, commands: Commands) -> None:
        """Advance one step. As on the server, the effect of `commands` first shows one step later."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: Mapping[str, Any]) -> None: ...

    def close(self) -> None: ...
