"""Obstacles, from an engine's tables to a replay's tracks, and from those to an outline at any time."""

import math
from typing import NamedTuple

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.channel import Channel
from hmp_pl.envs.uhmap.terrain.settings import Obstacles, each_obstacle
from hmp_pl.replay.battle.format import BLOCKABLE, Obstacle, ObstacleKind

_SIDES_PER_QUARTER = 24


class Prism(NamedTuple):
    """An obstacle at one moment, with the fields that the format has tracks for."""

    x: float
    y: float
    yaw: float
    length: float
    width: float
    radius: float
    height: float

    def gap_to(self, points: Array) -> Array:
        """On the ground, for points [..., 2 or 3]. Within the obstacle it is 0 or less."""
        local = (points[..., 0] - self.x + 1j * (points[..., 1] - self.y)) * np.exp(-1j * math.radians(self.yaw))
        along, aside = np.abs(local.real) - self.length / 2, np.abs(local.imag) - self.width / 2
        return np.hypot(np.maximum(along, 0), np.maximum(aside, 0)) - self.radius

    def outline(self) -> Array:
        """[corner, 2]"""
        arc = np.exp(0.5j * np.linspace(0, math.pi, _SIDES_PER_QUARTER + 1 if self.radius else 1))
        corners = np.array([1, -1, -1, 1]) * self.length / 2 + np.array([1j, 1j, -1j, -1j]) * self.width / 2
        local = corners[:, None] + self.radius * np.array([1, 1j, -1, -1j])[:, None] * arc
        points = local.ravel() * np.exp(1j * math.radians(self.yaw))
        return np.c_[self.x + points.real, self.y + points.imag]


def read_prisms(channel: Channel, floor: float, among: str = "present") -> Array:
    """[obstacle, field of `Prism`] for world 0. Those that are not in that set of the terrain have no height."""
    table, bits = channel.obstacles, int(channel.records["terrain"][among][0])
    if not table.shape[1]:
        return np.zeros((0, len(Prism._fields)))
    names = ("x", "y", "yaw", "half_length", "half_width", "radius", "top")
    x, y, yaw, half_length, half_width, radius, top = (table[name][0].astype(float) for name in names)
    height = np.where(bits >> np.arange(len(x)) & 1, top - floor, 0)
    return np.c_[x, y, yaw, 2 * half_length, 2 * half_width, radius, height]


def describe_obstacles(settings: Obstacles, prisms: Array) -> tuple[dict[int, Obstacle], list[ObstacleKind]]:
    """Those that ever stand in `prisms` [frame, obstacle, field], by their numbers in the task, and their kinds."""
    obstacles, kinds = {}, dict[ObstacleKind, int]()
    for number, (name, own, _) in enumerate(each_obstacle(settings)):
        tracks = dict(zip(Prism._fields, prisms[:, number].T, strict=True))
        if tracks["height"].any():
            kind = ObstacleKind(name=name, blocks=tuple(what for what in BLOCKABLE if what in own.blocks))
            tracks["height"] = np.ceil(tracks["height"].round(2))  # the lowest must not round to none
            shortened = {field: _until_still(track) for field, track in tracks.items()}
            obstacles[number] = Obstacle(kind=kinds.setdefault(kind, len(kinds)), **shortened)
    return obstacles, list(kinds)


def _until_still(track: Array) -> list[float]:
    whole = np.rint(track).astype(int)
    return whole[: np.flatnonzero(np.diff(whole)).max(initial=-1) + 2].tolist()


def prism_at(obstacle: Obstacle, time: float) -> Prism:
    def along(track: list[float]) -> float:
        low, high = (track[min(frame, len(track) - 1)] for frame in (math.floor(time), math.ceil(time)))
        return low + (high - low) * (time % 1)

    return Prism(*map(along, obstacle.tracks))
