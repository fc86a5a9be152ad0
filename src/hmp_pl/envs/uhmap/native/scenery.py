"""A level as the kernel needs it, and its key objects as a server reports them."""

import math
from typing import Any

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.levels import Level, Prop
from hmp_pl.envs.uhmap.native.assumptions import Assumptions
from hmp_pl.envs.uhmap.world import WorldState

_LONGEST_STRIDE = 900.0  # in a tick, for the fastest unit that slides off another, and a wall's thickness
_ACTIVE = (Prop.CUBE, Prop.FLAG, Prop.LANDMARK)
_ENDLESS = (-math.inf, -math.inf, math.inf, math.inf)


class Scenery:
    def __init__(self, level: Level, assumptions: Assumptions) -> None:
        height = assumptions.landmark_height
        self.objects = [item._replace(z=height) if item.kind == Prop.LANDMARK else item for item in level.objects]
        if not assumptions.marker_is_first_object:
            self.objects.sort(key=lambda item: -item.x)
        kinds = [item.kind for item in self.objects]
        self.markers = [index for index, kind in enumerate(kinds) if kind == Prop.MARKER]
        self.flags = [index for index, kind in enumerate(kinds) if kind == Prop.FLAG]
        self.num_items = len(kinds) if set(kinds) & set(_ACTIVE) else 0
        edges = level.edges if assumptions.edges_stop_units else None
        wall_free = level.wall_distance / (math.sqrt(2) if level.ring else 1)  # half the side of a square
        self.rules: dict[str, Any] = {
            "ground": level.floor_height(assumptions),
            "wall_distance": level.square,
            "edges": edges or _ENDLESS,
            "ring": level.ring or (0, 0),
            "corridor": level.corridor or (0, 0, 0),
            "open_ground": min([wall_free, *map(abs, edges or ())]) - _LONGEST_STRIDE,
        }

    def lay_out(self, state: WorldState, items: Array) -> None:
        for index, item in enumerate(self.objects):
            state.object_position[:, index], state.object_yaw[:, index] = (item.x, item.y, item.z), item.yaw
        state.flag_object[:] = self.flags
        for column, item in zip(items.T, self.objects, strict=False):
            column["kind"], column["home"] = item.kind, (item.x, item.y, item.z)
