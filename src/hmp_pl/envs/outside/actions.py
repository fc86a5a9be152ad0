"""An action space as heads: from their choices to an action, and from the environment's masks to theirs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from hmp_pl.envs.outside.contract import Breach
from hmp_pl.envs.outside.masks import MaskReader, as_multi_discrete, find_mask
from hmp_pl.envs.outside.observations import MASK, Path, leaves, path_name, plain_path
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.ranges import Bounds, Ranges
from hmp_pl.errors import UserError


@dataclass(frozen=True)
class Choice:
    """One head of one agent."""

    name: str
    size: int
    start: int

    @property
    def key(self) -> str:
        """Teammates share the heads that have the same."""
        return self.name

    @property
    def plainest(self) -> float:
        """The pick where nothing else decides."""
        return 0

    def value(self, pick: float) -> float:
        """What the environment gets."""
        return int(pick) + self.start


@dataclass(frozen=True)
class Dimension(Choice):
    """One number of a Box."""

    box: str  # the name of the whole
    bounds: Bounds
    whole_bounds: tuple[int, int] | None  # in a Box of integers

    @property
    def key(self) -> str:
        return f"{self.name} in {self.bounds}"

    @property
    def plainest(self) -> float:
        return min(max(0.0, self.bounds[0]), self.bounds[1])

    def value(self, pick: float) -> float:
        return min(max(round(pick), self.whole_bounds[0]), self.whole_bounds[1]) if self.whole_bounds else pick


def _dimensions(path: Path, box: Any) -> Iterator[Dimension]:
    is_whole = box.dtype.kind in "iu"
    # In place of an infinity, a Box of integers holds the furthest that its type can. An unsigned 0 is a real bound.
    least, most = (np.iinfo(box.dtype).min or -1, np.iinfo(box.dtype).max) if is_whole else (-np.inf, np.inf)
    sides = (one.ravel().tolist() for one in (box.low, box.high, box.bounded_below, box.bounded_above))
    for index, (low, high, has_low, has_high) in enumerate(zip(*sides, strict=True)):
        bounds = float(low if has_low and low > least else -np.inf), float(high if has_high and high < most else np.inf)
        name = path_name((*path, index), "")
        yield Dimension(name, 2, 0, path_name(path, "action"), bounds, (low, high) if is_whole else None)


def choices_of(space: Any, agent: str) -> list[Choice]:
    found: list[Choice] = []
    for path, leaf in leaves(space):
        if isinstance(leaf, spaces.Discrete):
            found.append(Choice(path_name(path, "action"), int(leaf.n), int(leaf.start)))
        elif (several := as_multi_discrete(leaf)) is not None:
            for index, (size, start) in enumerate(zip(several.nvec.flat, several.start.flat, strict=True)):
                found.append(Choice(path_name((*path, index), ""), int(size), int(start)))
        elif isinstance(leaf, spaces.Box):
            found.extend(_dimensions(path, leaf))
        else:
            raise UserError(
                f"{agent} acts in {leaf!s:.80}, which is not supported; use Discrete, MultiDiscrete, MultiBinary, "
                "Box, or a Tuple or Dict of those"
            )
    if not found:
        raise UserError(f"{agent} has an empty action space; give it Discrete(1) if it has nothing to choose")
    return found


def _build(space: Any, values: Iterator[float]) -> Any:
    if isinstance(space, spaces.Discrete):
        return space.dtype.type(next(values))  # as `sample` gives it
    if isinstance(space, spaces.Dict):
        return {key: _build(inner, values) for key, inner in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_build(inner, values) for inner in space)
    return np.fromiter(values, space.dtype, int(np.prod(space.shape))).reshape(space.shape)


def first_action(space: Any) -> Any:
    return _build(space, (choice.value(choice.plainest) for choice in choices_of(space, "an agent")))


def _joined(spans: Sequence[slice]) -> slice | Array:
    """An index of them all. A slice is quicker."""
    return spans[0] if len(spans) == 1 else np.r_[(slice(0, 0), *spans)]


class ActionWriter:
    """One agent's actions, among the heads of its team, which may be more and larger than its own."""

    def __init__(
        self, agent: str, space: Any, choices: Sequence[Choice], team_heads: Mapping[str, int], *, refuses_empty: bool
    ) -> None:
        """`team_heads` has their sizes by key."""
        self._agent, self._space, self._choices = agent, space, choices
        self._masks, self._refuses_empty = MaskReader(space), refuses_empty
        self._head_sizes, numbers = list(team_heads.values()), {key: head for head, key in enumerate(team_heads)}
        self._heads = [numbers[choice.key] for choice in choices]
        offsets, own = np.cumsum([0, *team_heads.values()]), dict(zip(self._heads, choices, strict=True))
        spans = {head: slice(offsets[head], offsets[head] + choice.size) for head, choice in own.items()}
        self._dimensions = {head: choice for head, choice in own.items() if isinstance(choice, Dimension)}
        bounds = [one.bounds for one in self._dimensions.values()]
        self._ranges = Ranges([2] * len(bounds), bounds) if bounds else None
        self._spans = {head: span for head, span in spans.items() if head not in self._dimensions}  # the discrete ones
        self._columns, self._masked_columns = _joined(list(spans.values())), _joined(list(self._spans.values()))
        self._is_one_choice = isinstance(space, spaces.Discrete)

    def description(self) -> list[dict[str, Any]]:
        """Says in plain values which heads make up each part of the action, for programs that play without us."""
        parts, start = [], 0
        for path, leaf in leaves(self._space):
            own = slice(start, start := start + math.prod(leaf.shape))
            about = {"path": plain_path(path), "shape": leaf.shape, "dtype": leaf.dtype.name, "heads": self._heads[own]}
            parts.append(about | {"starts": [choice.start for choice in self._choices[own]]})
        return parts

    def action(self, picks: Sequence[float]) -> Any:
        if self._is_one_choice:
            return self._space.dtype.type(int(picks[self._heads[0]]) + self._choices[0].start)
        values = (choice.value(picks[head]) for head, choice in zip(self._heads, self._choices, strict=True))
        return _build(self._space, values)

    def allow_all(self, legal: Array) -> None:
        legal[self._columns] = True

    def fill_legal(self, observation: Any, info: Any, legal: Array) -> None:
        """A head with nothing to choose from takes its first action, as in Gymnasium's `sample`."""
        self.allow_all(legal)
        if (mask := find_mask(observation, info)) is None:
            return
        try:
            flat = self._masks.read(mask)
        except Breach as error:
            raise Breach(f"for {self._agent}, {error}") from None
        if self._refuses_empty and self._spans and not flat.any():
            raise Breach(
                f"{self._agent} is to act, and its {MASK} allows nothing; allow an action that passes, or set "
                "env.empty_mask=first to send the first action"
            )
        legal[self._masked_columns] = flat
        for span in self._spans.values():
            legal[span.start] |= not legal[span].any()

    def fill_final_legal(self, observation: Any, info: Any, legal: Array) -> bool:
        """Fills in a truncated agent's mask, and returns whether it had one that allows anything."""
        with suppress(Breach):  # the API owes no mask to an agent that has finished
            if (mask := find_mask(observation, info)) is not None and self._masks.read(mask).any():
                self.fill_legal(observation, info, legal)
                return True
        return False

    def at_random(self, observation: Any, info: Any, rng: np.random.Generator) -> Any:
        legal = np.zeros(sum(self._head_sizes), np.bool_)
        self.fill_legal(observation, info, legal)
        picks = np.zeros(len(self._head_sizes))
        for head, span in self._spans.items():
            picks[head] = rng.choice(legal[span].nonzero()[0])
        if self._ranges:
            picks[list(self._dimensions)] = self._ranges.at_random(rng.random(len(self._dimensions)))
        return self.action(picks.tolist())

    def allows(self, picks: Sequence[float], legal: Array, used: Sequence[bool]) -> bool:
        """`used` [head] marks the heads that count."""
        return all(legal[span][int(picks[head])] for head, span in self._spans.items() if used[head])

    def idle(self, action: int, legal: Array, num_heads: int) -> list[float]:
        """The picks for `action` in the main head. Where that is not legal, and in other heads, the first that is.

        A continuous head gets the number nearest to 0.
        """
        picks: list[float] = [0] * num_heads
        for head, choice in zip(self._heads, self._choices, strict=True):
            allowed = legal[self._spans[head]].nonzero()[0].tolist() if head in self._spans else [choice.plainest]
            picks[head] = action - choice.start if head == 0 and action - choice.start in allowed else allowed[0]
        return picks
