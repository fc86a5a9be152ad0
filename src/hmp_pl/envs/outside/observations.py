"""Sorts the parts of an observation space into a vector, a grid and a list of entities."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from hmp_pl.envs.observation import EMPTY_SLOT
from hmp_pl.envs.outside.contract import Breach, brief
from hmp_pl.envs.outside.settings import PettingZooSettings, Role
from hmp_pl.envs.protocol import Array
from hmp_pl.errors import UserError

MASK = "action_mask"
_MOST_COLOURS = 4

Path = tuple[str | int, ...]


def leaves(space: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from leaves(inner, (*path, key))
    else:
        yield path, space


def plain_path(path: Path) -> list[str | int]:
    """For JSON, since the key of a Dict may be of any type."""
    return [key if isinstance(key, str | int) else str(key) for key in path]


def path_name(path: Path, whole: str) -> str:
    return "/".join(map(str, path)) or whole


@dataclass(frozen=True)
class _Part:
    path: Path
    space: Any
    role: Role

    @cached_property
    def is_choice(self) -> bool:
        return isinstance(self.space, spaces.Discrete | spaces.MultiDiscrete)

    def take(self, observation: Any) -> Array:
        # PettingZoo's tutorial wraps the observation to add a mask, and leaves the space as it was.
        if isinstance(observation, Mapping) and not (self.path and self.path[0] in observation):
            observation = observation.get("observation", observation)
        try:
            for key in self.path:
                observation = observation[key]
        except (LookupError, TypeError):
            raise Breach(f"an observation lacks the part '{path_name(self.path, '')}' of its space") from None
        with suppress(TypeError, ValueError):
            value = np.asarray(observation)
            if value.dtype.kind in "biuf":
                return value
            if value.dtype.kind == "O" and observation is not None:
                return value.astype(np.float64)
        raise self.misfit(brief(observation))

    def misfit(self, what: str) -> Breach:
        part = f" in '{path_name(self.path, '')}'" if self.path else ""
        return Breach(f"an observation {what}{part} does not fit {self.space!s:.80}")

    def shaped(self, observation: Any) -> Array:
        """It may come flat, or with other axes of length 1. Any other shape would scramble it."""
        shape = self.space.shape
        is_plain = type(observation) is np.ndarray and not self.path and observation.dtype.kind in "biuf"
        value: Array = observation if is_plain else self.take(observation)
        if value.shape == shape:
            return value
        ours, theirs = ([size for size in sizes if size != 1] for sizes in (shape, value.shape))
        if value.size != math.prod(shape) or (ours != theirs and min(len(ours), len(theirs)) > 1):
            raise self.misfit(f"of shape {value.shape}")
        return value.reshape(shape)

    @cached_property
    def _sizes(self) -> Array:
        return np.ravel(self.space.n if isinstance(self.space, spaces.Discrete) else self.space.nvec).astype(np.int64)

    def one_hot(self, value: Array) -> Array:
        """It counts in 64 bits, since the space's own type may be too narrow for a place in the result."""
        if value.dtype.kind == "f" and not (np.isfinite(value).all() and (value % 1 == 0).all()):
            raise self.misfit(brief(value.tolist()))
        sizes, places = self._sizes, value.ravel().astype(np.int64) - np.ravel(self.space.start).astype(np.int64)
        if ((places < 0) | (places >= sizes)).any():
            raise self.misfit(brief(value.tolist()))
        flags = np.zeros(sizes.sum(), np.float32)
        flags[sizes.cumsum() - sizes + places] = 1
        return flags

    def as_planes(self, value: Array) -> Array:
        """Returns [channel, row, column]. Further axes in front, such as stacked frames, become channels too."""
        if value.ndim > 2 and self.role == "grid":
            value = np.moveaxis(value, -1, -3)
        return value.reshape(-1, *value.shape[-2:])

    def description(self) -> dict[str, Any]:
        """Says in plain values how the part is read, for programs that play without us."""
        about = {"path": plain_path(self.path), "role": self.role, "shape": self.space.shape}
        if self.is_choice:
            about |= {"sizes": self._sizes.tolist(), "starts": np.ravel(self.space.start).tolist()}
        if self.role in ("grid", "planes"):
            about["full_scale"] = 255 if _is_picture(self.space) else 1
        return about


def _is_array(space: Any, rank: int) -> bool:
    return isinstance(space, spaces.Box | spaces.MultiBinary) and len(space.shape) == rank


def _is_picture(space: Any) -> bool:
    return isinstance(space, spaces.Box) and space.dtype == np.uint8 and space.high.max() == 255


def _is_binary(space: Any) -> bool:
    return isinstance(space, spaces.MultiBinary) or (
        space.dtype.kind in "biu" and space.low.min() >= 0 and space.high.max() <= 1
    )


def _fits_bytes(values: Array, most: int) -> bool:
    """Otherwise, storing them would wrap them round or make them 0."""
    if values.dtype == np.uint8 and most == 255:
        return True
    is_in_range = values.min() >= 0 and values.max() <= most
    # Rounding hardly changes a picture, unless it was scaled to 1.
    return bool(is_in_range and (values.dtype.kind != "f" or values.max() > 1 or not (values % 1).any()))


def _has_channels_first(space: Any) -> bool:
    """Goes by the last three axes. Rows and columns are the two that are more alike, and a picture's are the larger."""
    first, middle, last = space.shape[-3:]
    if first == middle or middle == last:
        return bool(first != middle)
    if first >= min(middle, last) or last <= _MOST_COLOURS:
        return False
    return _is_picture(space) or bool(middle / first > max(middle / last, last / middle))


def _grid_roles(space: Any, find_grids: str) -> list[Role]:
    """For an array of three axes or more."""
    if find_grids == "sizes":
        has_channels_first = _has_channels_first(space)
    elif len(space.shape) == 3:
        has_channels_first = space.shape[0] != space.shape[1] == space.shape[2]
    else:
        return ["vector", "grid", "planes"]
    return ["planes", "grid", "vector"] if has_channels_first else ["grid", "planes", "vector"]


def _roles(name: str, space: Any, find_grids: str) -> list[Role]:
    """Those that the part can take, the default first."""
    if isinstance(space, spaces.Box | spaces.MultiBinary) and 0 in space.shape:
        return ["vector"]
    if isinstance(space, spaces.Box | spaces.MultiBinary) and len(space.shape) > 2:
        return _grid_roles(space, find_grids)
    if isinstance(space, spaces.Sequence) and _is_array(space.feature_space, 1):
        return ["entities"]
    if _is_array(space, 2):
        usual: Role = "grid" if _is_picture(space) else "entities" if name.endswith("entities") else "vector"
        return [usual, "vector", "grid", "entities"]
    flat = spaces.Box | spaces.MultiBinary | spaces.Discrete | spaces.MultiDiscrete
    return ["vector"] if isinstance(space, flat) else []


def _parts(space: Any, agent: str, settings: PettingZooSettings) -> Iterator[tuple[str, _Part]]:
    for path, leaf in leaves(space):
        if path[:1] == (MASK,):
            continue
        name = path_name(path, "observation")
        roles = _roles(name, leaf, settings.find_grids)
        role = settings.parts.get(name, roles[0] if roles else None)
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
        parts = dict(_parts(space, agent, settings))
        self.part_names = set(parts)
        self.description = [part.description() for part in parts.values() if part.role != "ignored"]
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
            value = part.shaped(observation)
            if part.is_choice:
                value = part.one_hot(value)
            own[start : start + size] = value.ravel()
            start += size

    def fill_grid(self, observation: Any, grid: Array) -> None:
        start, (_, rows, columns) = 0, self.grid_shape
        for part, is_picture in zip(self._grids, self._pictures, strict=True):
            planes = part.as_planes(part.shaped(observation))
            if grid.dtype == np.uint8 and not _fits_bytes(planes, 255 if is_picture else 1):
                raise part.misfit(f"of {planes.dtype} from {planes.min():g} to {planes.max():g}")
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
        rows = self._list.take(observation)
        if rows.size % width or (rows.ndim > 1 and rows.shape[-1] != width):
            raise self._list.misfit(f"of shape {rows.shape}")
        rows = rows.reshape(-1, width)
        if len(rows) > most:
            raise Breach(f"{len(rows)} entities were observed, and there is room for {most}; raise env.max_entities")
        numbers = first_row + np.arange(len(rows))
        table[numbers, :width] = rows
        view[: len(rows)] = np.where(rows.any(axis=1), numbers, EMPTY_SLOT) if self._list.space.shape else numbers
