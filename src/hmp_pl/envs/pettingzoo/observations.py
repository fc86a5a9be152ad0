"""Sorts the parts of an observation space into a vector, a grid and a list of entities."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from hmp_pl.envs.observation import EMPTY_SLOT
from hmp_pl.envs.pettingzoo.settings import PettingZooSettings, Role
from hmp_pl.envs.protocol import Array
from hmp_pl.errors import UserError

MASK = "action_mask"

Path = tuple[str | int, ...]


def leaves(space: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from leaves(inner, (*path, key))
    else:
        yield path, space


def path_name(path: Path, whole: str) -> str:
    return "/".join(map(str, path)) or whole


@dataclass(frozen=True)
class _Part:
    path: Path
    space: Any
    role: Role

    def take(self, observation: Any) -> Any:
        for key in self.path:
            observation = observation[key]
        return observation

    def as_planes(self, value: Array) -> Array:
        if value.ndim == 2:
            return value[None]
        return value if self.role == "planes" else value.transpose(2, 0, 1)


def _is_array(space: Any, *ranks: int) -> bool:
    return isinstance(space, spaces.Box | spaces.MultiBinary) and len(space.shape) in ranks


def _is_picture(space: Any) -> bool:
    return isinstance(space, spaces.Box) and space.dtype == np.uint8 and space.high.max() == 255


def _is_binary(space: Any) -> bool:
    return isinstance(space, spaces.MultiBinary) or (
        space.dtype.kind in "biu" and space.low.min() >= 0 and space.high.max() <= 1
    )


def _roles(name: str, space: Any) -> list[Role]:
    """Those that the part can take, the default first."""
    if isinstance(space, spaces.Sequence) and _is_array(space.feature_space, 1):
        return ["entities"]
    if _is_array(space, 3):
        first, middle, last = space.shape
        return ["planes", "grid", "vector"] if first != middle == last else ["grid", "planes", "vector"]
    if _is_array(space, 2):
        usual: Role = "grid" if _is_picture(space) else "entities" if name.endswith("entities") else "vector"
        return [usual, "vector", "grid", "entities"]
    flat = spaces.Box | spaces.MultiBinary | spaces.Discrete | spaces.MultiDiscrete
    return ["vector"] if isinstance(space, flat) else []


def _parts(space: Any, agent: str, chosen: Mapping[str, Role]) -> Iterator[tuple[str, _Part]]:
    for path, leaf in leaves(space):
        if path[:1] == (MASK,):
            continue
        name = path_name(path, "observation")
        roles = _roles(name, leaf)
        role = chosen.get(name, roles[0] if roles else None)
        if role is None:
            raise UserError(
                f"{agent} observes {leaf!s:.80}, which is not supported; use Box, Discrete, MultiDiscrete, "
                f"MultiBinary or a Sequence of vectors, or leave it out with env.parts.{name}=ignored"
            )
        if role not in (*roles, "ignored"):
            choices = ", ".join(dict.fromkeys([*roles, "ignored"]))
            raise UserError(f"env.parts.{name}={role} does not suit {agent}'s {leaf!s:.80}; choose from {choices}")
        yield name, _Part(path, leaf, role)


class ObservationReader:
    """One agent's observations. It fills the start of arrays that are as large as its team needs."""

    def __init__(self, space: Any, agent: str, settings: PettingZooSettings) -> None:
        parts = dict(_parts(space, agent, settings.parts))
        self.part_names = set(parts)
        self._vectors = [(part, spaces.flatdim(part.space)) for part in parts.values() if part.role == "vector"]
        self._grids = [part for part in parts.values() if part.role in ("grid", "planes")]
        lists = [part for part in parts.values() if part.role == "entities"]
        shapes = [part.as_planes(np.broadcast_to(0, part.space.shape)).shape for part in self._grids]
        if len(lists) > 1 or len({shape[1:] for shape in shapes}) > 1:
            raise UserError(
                f"{agent} observes several lists of entities, or grids of several sizes; keep one, and set "
                f"env.parts.NAME=vector or ignored for the others among {', '.join(parts)}"
            )
        self.num_features = sum(size for _, size in self._vectors)
        self.grid_shape = (sum(shape[0] for shape in shapes), *shapes[0][1:]) if shapes else (0, 0, 0)
        self.grid_fits_bytes = all(_is_picture(part.space) or _is_binary(part.space) for part in self._grids)
        self._pictures = [_is_picture(part.space) for part in self._grids]
        self._list = lists[0] if lists else None
        self.list_shape: tuple[int, ...] = (0, 0)
        if self._list:
            space = self._list.space
            self.list_shape = space.shape or (settings.max_entities, math.prod(space.feature_space.shape))

    def fill_vector(self, observation: Any, own: Array) -> None:
        start = 0
        for part, size in self._vectors:
            value = part.take(observation)
            if isinstance(part.space, spaces.Discrete | spaces.MultiDiscrete):
                value = spaces.flatten(part.space, np.asarray(value))  # one-hot
            flat = np.ravel(value)
            if len(flat) != size:
                raise ValueError(f"an observation of shape {np.shape(value)} does not fit {part.space!s:.80}")
            own[start : start + size] = flat
            start += size

    def fill_grid(self, observation: Any, grid: Array) -> None:
        start, (_, rows, columns) = 0, self.grid_shape
        for part, is_picture in zip(self._grids, self._pictures, strict=True):
            planes = part.as_planes(np.reshape(part.take(observation), part.space.shape))
            if grid.dtype == np.uint8 and not is_picture:
                planes = planes.astype(np.uint8) * 255
            elif grid.dtype != np.uint8 and is_picture:
                planes = planes / 255
            grid[start : start + len(planes), :rows, :columns] = planes
            start += len(planes)

    def fill_list(self, observation: Any, table: Array, first_row: int, view: Array) -> None:
        """In an array of fixed size, a row of zeros is padding."""
        if self._list is None:
            return
        most, width = self.list_shape
        rows = np.reshape(self._list.take(observation), (-1, width))
        if len(rows) > most:
            raise ValueError(
                f"{len(rows)} entities were observed, and there is room for {most}; raise env.max_entities"
            )
        numbers = first_row + np.arange(len(rows))
        table[numbers, :width] = rows
        view[: len(rows)] = np.where(rows.any(axis=1), numbers, EMPTY_SLOT) if self._list.space.shape else numbers
