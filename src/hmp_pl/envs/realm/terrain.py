"""Maps from fractal noise."""

from enum import IntEnum

import numpy as np

from hmp_pl import streams
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.realm.settings import BORDER, Terrain


class Tile(IntEnum):
    """All but grass are also the first channels of an agent's grid. `state.pxi` has the same numbers."""

    LAVA = 0
    WATER = 1
    STONE = 2
    FOREST = 3
    SCRUB = 4
    GRASS = 5


def _value_noise(key: streams.Keys, size: int, wavelength: float) -> Array:
    """Random heights on a lattice, joined smoothly. The lattice is shifted so that octaves do not line up."""
    knots = int(size / wavelength) + 3
    draws = streams.uniform(key, knots**2 + 2)[0]
    places = np.arange(size) / wavelength + draws[:2, None]
    nearness = (1 - np.abs(places[..., None] - np.arange(knots))).clip(min=0)
    down, across = nearness**2 * (3 - 2 * nearness)
    return np.einsum("rk,kc->rc", down, np.einsum("kj,cj->kc", draws[2:].reshape(knots, knots), across))


def generate_map(key: int, terrain: Terrain) -> Array:
    """uint8 [row, column]: land inside a ring of grass, on which agents are born, inside lava."""
    inner = terrain.size - 2
    heights = np.sum(
        [
            _value_noise(streams.fold(key, octave), inner, max(1.0, terrain.wavelength / 2**octave)) / 2**octave
            for octave in range(terrain.octaves)
        ],
        axis=0,
    )
    # Ranks give every map the same share of each material.
    ranks = (heights.ravel().argsort(kind="stable").argsort() + 0.5) / heights.size
    stone_line = 1 - terrain.stone
    lines = [terrain.water, terrain.water + terrain.low_forest, stone_line - terrain.high_forest, stone_line]
    bands = np.array([Tile.WATER, Tile.FOREST, Tile.GRASS, Tile.FOREST, Tile.STONE], np.uint8)
    land = bands[np.searchsorted(np.sort(lines), ranks)].reshape(inner, inner)
    return np.pad(np.pad(land, 1, constant_values=Tile.GRASS), BORDER, constant_values=Tile.LAVA)
