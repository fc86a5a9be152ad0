"""The maps: their floors, kill walls and key objects."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.native.assumptions import Assumptions

WALL_DISTANCE = 10_000.0  # on the battle map, the kill walls stand at plus and minus this, in x and y
BATTLE_LEVEL = "UhmapLargeScale"


class Prop(IntEnum):
    """What a key object is."""

    MARKER = 0
    WALL = 1
    RING = 2
    CUBE = 3
    FLAG = 4
    LANDMARK = 5


PROP_CLASSES = {
    Prop.MARKER: "KeyObjDecoration_C",
    Prop.WALL: "KillZoneInvisible_C",
    Prop.RING: "KillZoneInvisible_Circle_C",
    Prop.CUBE: "KillZoneInvisible_Dynamic_C",
    Prop.FLAG: "FlagToCapture_C",
    Prop.LANDMARK: "KeyObjExample_C",
}


class KeyObject(NamedTuple):
    kind: Prop
    x: float
    y: float
    z: float
    yaw: float = 0


@dataclass(frozen=True)
class Level:
    floor: float | None = None  # its height; None where the map is unknown, for the assumption `unknown_floor`
    objects: tuple[KeyObject, ...] = ()  # in the map's order
    edges: tuple[float, float, float, float] | None = None  # of the floor: least x and y, then greatest
    square: float = math.inf  # kill walls at plus and minus this, in x and y
    ring: tuple[float, float] | None = None  # a round kill wall about the origin: its radius and the height of its top
    corridor: tuple[float, float, float] | None = None  # two kill walls along x: their |y|, and least and greatest x

    @property
    def wall_distance(self) -> float:
        """From the origin to the nearest kill wall."""
        return min(self.square, *(bound[0] if bound else math.inf for bound in (self.ring, self.corridor)))

    @property
    def safe_radius(self) -> float:
        """Of the largest circle about the origin that meets no kill wall, no edge of the floor and no cube."""
        return 0.0 if self.count(Prop.CUBE) else min([self.wall_distance, *map(abs, self.edges or ())])

    def floor_height(self, assumptions: Assumptions) -> float:
        return assumptions.unknown_floor if self.floor is None else self.floor

    def holds(self, x: Array, y: Array, radius: float) -> Array:
        """Whether bodies at those places are on the floor, and clear of the kill walls."""
        inside = (abs(x) + radius < self.square) & (abs(y) + radius < self.square)
        if self.edges:
            inside &= (self.edges[0] <= x) & (self.edges[1] <= y) & (x <= self.edges[2]) & (y <= self.edges[3])
        if self.corridor:
            inside &= (abs(abs(y) - self.corridor[0]) > radius) | (x < self.corridor[1]) | (x > self.corridor[2])
        return inside & (x * x + y * y < (self.ring[0] - radius) ** 2) if self.ring else inside

    def count(self, kind: Prop) -> int:
        return sum(item.kind == kind for item in self.objects)


def _battle_arena(distance: float, thickness: float = 0) -> Level:
    objects = (
        KeyObject(Prop.MARKER, 40, 20, 300),
        KeyObject(Prop.WALL, 0, distance, 500),
        KeyObject(Prop.WALL, distance, 0, 500, 90),
        KeyObject(Prop.WALL, -distance, 0, 500, 90),
        KeyObject(Prop.WALL, 0, -distance, 500),
    )
    return Level(100, objects, square=distance - thickness / 2)


def _round_arena(*more: KeyObject) -> Level:
    return Level(95.9, (KeyObject(Prop.RING, 0, 0, 1446.36), *more), ring=(12_250, 2946))


LEVELS = {
    BATTLE_LEVEL: _battle_arena(WALL_DISTANCE),
    "UhmapPreyPredator": Level(50, edges=(-3852.5, -4102.5, 3472.5, 3222.5)),
    "UhmapIntercept": Level(50, edges=(-9012.5, -9012.5, 9012.5, 9012.5)),
    "UhmapWaterdrop": Level(),
    "UhmapAttackPost": Level(
        95.9, tuple(KeyObject(Prop.WALL, 5210, y, 730) for y in (5000, -5000)), corridor=(5000, -4790, 15_210)
    ),
    "UhmapCarrier": _round_arena(),
    "UhmapFormation": _round_arena(*[KeyObject(Prop.CUBE, 0, 0, 300)] * 4),
    "UhmapFlagCapture": _round_arena(KeyObject(Prop.FLAG, 0, 0, 95.92)),
    "UhmapReproduce": Level(),
    # The heights are replaced by the assumption `landmark_height`.
    "UhmapBreakingBad": Level(None, (KeyObject(Prop.LANDMARK, 700, -3300, 0), KeyObject(Prop.LANDMARK, -3000, 700, 0))),
    "UhmapJustAnIsland": Level(),
}
_SMALL_ARENA = _battle_arena(7000, thickness=100)


def level_in_version(name: str, assumptions: Assumptions) -> Level:
    return _SMALL_ARENA if name == BATTLE_LEVEL and assumptions.has_small_arena else LEVELS[name]
