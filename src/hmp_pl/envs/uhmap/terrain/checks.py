"""Refuses obstacles with which a task could not be played. It needs no compiled code, so a mistake is named at once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.levels import Level
from hmp_pl.envs.uhmap.terrain.settings import (
    MAX_OBSTACLES,
    Obstacles,
    ObstacleSettings,
    count_obstacles,
    each_obstacle,
)

LANE_SLACK = 100.0  # between a drawn obstacle and any other there is room for the widest body, and this much more
_TURNS, _SPREADS, _TURNS_FOR_WAYS, _MOST_CELLS = 361, 9, 8, 400


class Starter(NamedTuple):
    """A unit as it starts. Places are complex numbers, so that a product turns them."""

    name: str
    team: int | None
    place: complex
    spread: complex
    radius: float
    clears: float  # it flies over obstacles up to this height
    turns: bool
    moves: bool


class _Fixed(NamedTuple):
    name: str
    kind: ObstacleSettings
    centre: complex

    def gaps(self, places: Array) -> Array:
        half_length, half_width, radius = self.kind.extents(0)
        local = (places - self.centre) * np.exp(-1j * math.radians(self.kind.yaw[0]))
        return (
            np.hypot(np.maximum(abs(local.real) - half_length, 0), np.maximum(abs(local.imag) - half_width, 0)) - radius
        )


def check_obstacles(obstacles: Obstacles, units: Sequence[Starter], level: Level, max_turn: float) -> None:
    if (count := count_obstacles(obstacles)) > MAX_OBSTACLES:
        raise ValueError(f"obstacles has {count:,} in all; the limit is {MAX_OBSTACLES}")
    solid = {name: kind for name, kind in obstacles.items() if "driving" in kind.blocks}
    _check_drawn(solid, level, 2 * max(unit.radius for unit in units) + LANE_SLACK)
    fixed = [_Fixed(name, kind, complex(*area[:2])) for name, kind, area in each_obstacle(solid) if kind.at]
    for obstacle in fixed:
        _check_starts(obstacle, units, math.radians(max_turn))
    if fixed:
        same_frame = len({one.kind.turns for one in fixed} | {unit.turns for unit in units}) == 1
        for angle in np.unique(np.linspace(0, math.radians(max_turn), 1 if same_frame else _TURNS_FOR_WAYS)):
            _check_ways(fixed, units, level, np.exp(-1j * angle))


def _check_drawn(solid: Obstacles, level: Level, lane: float) -> None:
    """Each has a lane round it, so it could close a way only by reaching from one side of the field to the other."""
    edges = level.edges or (-math.inf, -math.inf, math.inf, math.inf)
    across = min(2 * level.wall_distance, edges[2] - edges[0], edges[3] - edges[1])
    for name, kind in solid.items():
        half_length, half_width, radius = kind.extents(1)
        if kind.area and 2 * (math.hypot(half_length, half_width) + radius + lane) > across:
            raise ValueError(f"obstacles.{name} could wall a team in, as the field is {across:g} across; shorten it")


def _check_starts(obstacle: _Fixed, units: Sequence[Starter], max_turn: float) -> None:
    shares = np.linspace(0, 1, _SPREADS)
    for unit in units:
        if unit.clears >= obstacle.kind.height:
            continue
        spread = np.unique(np.add.outer(unit.spread.real * shares, 1j * unit.spread.imag * shares))
        angles = np.unique(np.linspace(0, max_turn * (obstacle.kind.turns - unit.turns), _TURNS))
        touches = obstacle.gaps(np.multiply.outer(np.exp(1j * angles), unit.place + spread)) < unit.radius
        if touches.any():
            remedy = "move it"
            if not touches[angles == 0].any():
                remedy += f", set env.spawn.max_turn=0, or set its turns to {str(unit.turns).lower()}"
            place = f"[{obstacle.centre.real:g}, {obstacle.centre.imag:g}]"
            raise ValueError(f"obstacles.{obstacle.name} at {place} stands where {unit.name} may spawn; {remedy}")


def _check_ways(fixed: Sequence[_Fixed], units: Sequence[Starter], level: Level, turn: complex) -> None:
    """Each unit that moves must be able to reach the start of an enemy. Drawn obstacles never close a way."""
    fighters = [unit for unit in units if unit.team is not None]
    teams = np.array([unit.team for unit in fighters])
    starts = np.array([(unit.place + unit.spread / 2) * (turn if unit.turns else 1) for unit in fighters])
    reaches = [abs(one.centre) + sum(one.kind.extents(0)) for one in fixed]
    half = min(max(*reaches, *abs(starts)) + 3 * max(unit.radius for unit in units), level.square)
    axis, cell = np.linspace(-half, half, _MOST_CELLS, retstep=True)
    grid = np.add.outer(axis, 1j * axis)
    each_gap = [(one.kind.height, one.gaps(grid / turn if one.kind.turns else grid)) for one in fixed]
    cells = [
        np.clip(np.rint((part + half) / cell), 0, _MOST_CELLS - 1).astype(int) for part in (starts.real, starts.imag)
    ]
    for radius, clears in {(unit.radius, unit.clears) for unit in fighters if unit.moves}:
        if not (in_the_way := [gaps for height, gaps in each_gap if height > clears]):
            continue
        gaps = np.min(in_the_way, axis=0)
        regions = _regions((gaps > max(radius - cell / 2, cell / 2)) & level.holds(grid.real, grid.imag, radius))
        region_of = regions[*cells]
        for unit, region in zip(fighters, region_of, strict=True):
            # An enemy that starts in no open cell, as an aircraft over a wall does, may be met from anywhere.
            theirs = set(region_of[teams != unit.team])
            is_meant = unit.moves and (unit.radius, unit.clears) == (radius, clears)
            if is_meant and region and theirs and theirs.isdisjoint({0, region}):
                remedy = f"leave a gap of more than {2 * radius + LANE_SLACK:.0f} between the obstacles"
                raise ValueError(f"{unit.name} is walled in, and cannot get to any enemy; {remedy}")


def _regions(is_open: Array) -> Array:
    """Gives the open cells that are joined a number of their own, and the others 0. It joins whole runs of a row."""
    runs = np.cumsum(is_open & ~np.pad(is_open, [(0, 0), (1, 0)])[:, :-1]).reshape(is_open.shape) * is_open
    touching = is_open[:-1] & is_open[1:]
    below, above = np.divmod(np.unique(runs[:-1][touching] * runs.size + runs[1:][touching]), runs.size)
    names = np.arange(runs.max() + 1)
    while (names[below] != names[above]).any():
        np.minimum.at(names, np.maximum(names[below], names[above]), np.minimum(names[below], names[above]))
        names = names[names]
    return names[runs]
