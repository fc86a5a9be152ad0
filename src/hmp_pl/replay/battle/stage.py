"""A level as a replay holds it: the floor, the walls and the key objects."""

import math

import numpy as np

from hmp_pl.envs.uhmap.levels import Level, Prop
from hmp_pl.envs.uhmap.native.scenery import Scenery
from hmp_pl.replay.battle.format import Arena, KeyObject, Kind, Point
from hmp_pl.replay.battle.shapes import OBJECT_KINDS
from hmp_pl.replay.battle.tape import Frames

_GRID, _WIDEST_GRID, _RING_SIDES = 1000, 10_000, 96


def describe_arena(level: Level, scenery: Scenery, frames: Frames) -> Arena:
    floor, edges = scenery.rules["ground"], np.array(scenery.rules["edges"])
    box = np.array([-1, -1, 1, 1]) * level.square if math.isfinite(level.square) else edges
    if np.isfinite(box).all():
        left, top, right, bottom = box.tolist()
        fence = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        return Arena(bounds=box.tolist(), floor=floor, grid=_GRID, length_unit="cm", walls=[fence])

    # An endless floor is drawn well beyond everything that is on it.
    walls = _open_walls(level)
    places = [frames.position[..., :2], frames.object_position[..., :2], *map(np.array, walls)]
    places.append(frames.prisms[0, frames.prisms[0, :, -1] > 0, :2])
    points = np.vstack([part.reshape(-1, 2) for part in places])
    margin = max(np.ptp(points, axis=0).max(), _GRID)
    grid = min(10 ** round(math.log10(margin / 10)), _WIDEST_GRID)
    bounds = grid * np.r_[(points.min(axis=0) - margin) // grid, (points.max(axis=0) + margin) // grid + 1]
    return Arena(bounds=bounds.astype(int).tolist(), floor=floor, grid=grid, length_unit="cm", walls=walls)


def _open_walls(level: Level) -> list[list[Point]]:
    if level.ring:
        radius, angles = level.ring[0], np.linspace(0, math.tau, _RING_SIDES + 1)
        return [[(round(radius * math.cos(angle)), round(radius * math.sin(angle))) for angle in angles]]
    if level.corridor:
        aside, start, end = level.corridor
        return [[(start, y), (end, y)] for y in (-aside, aside)]
    return []


def describe_objects(scenery: Scenery, frames: Frames, first_kind: int) -> tuple[list[KeyObject], list[Kind]]:
    """Those that act, and their kinds, which are numbered from `first_kind`."""
    shown = {index: item.kind for index, item in enumerate(scenery.objects) if item.kind in OBJECT_KINDS}
    props, objects = list(dict.fromkeys(shown.values())), []
    for index, prop in shown.items():
        track = np.rint(frames.object_position[:, index]).astype(int)
        x, y, z = (track if np.ptp(track, axis=0).any() else track[:1]).T.tolist()
        holder = frames.holder[:, index].tolist() if prop == Prop.FLAG else []
        objects.append(KeyObject(kind=first_kind + props.index(prop), x=x, y=y, z=z, holder=holder))
    return objects, [OBJECT_KINDS[prop] for prop in props]
