"""An environment's action mask, as one flag for each action of each head."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from hmp_pl.envs.outside.contract import Breach, brief, is_mapping
from hmp_pl.envs.outside.observations import MASK
from hmp_pl.envs.protocol import Array

MAX_ACTIONS = 100_000  # of a team, over all its heads
_SWITCH = np.array([[True, False], [False, True], [True, True]])  # Gymnasium's 0 is off, 1 on and 2 free


def find_mask(observation: Any, info: Any) -> Any:
    for holder in (observation, info):
        if is_mapping(holder) and (mask := holder.get(MASK)) is not None:
            return mask
    return None


def as_multi_discrete(space: Any) -> spaces.MultiDiscrete | None:
    """For a space that is an array of choices. Integers too many to list are chosen as real numbers, and rounded."""
    if isinstance(space, spaces.MultiBinary):
        return spaces.MultiDiscrete(np.full(space.shape, 2))
    if isinstance(space, spaces.Box) and np.dtype(space.dtype).kind in "biu" and space.is_bounded():
        sizes = np.asarray(space.high.astype(object) - space.low.astype(object) + 1)  # Python's own cannot overflow
        dtype: Any = np.uint64 if space.dtype == np.uint64 else np.int64
        return spaces.MultiDiscrete(sizes, dtype, start=space.low) if sizes.sum() <= MAX_ACTIONS else None
    return space if isinstance(space, spaces.MultiDiscrete) else None


class MaskReader:
    """A mask is nested as Gymnasium's `sample` wants it. At any depth, one flat array may stand for all below.

    A continuous part has no entries.
    """

    def __init__(self, space: Any) -> None:
        self._space = space
        self._parts: dict[Any, MaskReader] = {}
        if isinstance(space, spaces.Dict | spaces.Tuple):
            inner = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
            self._parts = {key: MaskReader(part) for key, part in inner}
        elif (several := as_multi_discrete(space)) is not None:
            rows = np.atleast_1d(several.nvec)
            self._parts = {
                index: MaskReader(spaces.MultiDiscrete(row) if row.ndim else spaces.Discrete(row))
                for index, row in enumerate(rows)
            }
        is_leaf = isinstance(space, spaces.Discrete)
        self._size: int = int(space.n) if is_leaf else sum(part._size for part in self._parts.values())

    def read(self, mask: Any) -> Array:
        if mask is None:
            return np.ones(self._size, np.bool_)
        if isinstance(mask, Mapping):
            return self._nested(mask)
        is_ragged = isinstance(mask, Sequence) and len(mask) > 0 and not np.isscalar(mask[0])
        if is_ragged and self._parts and len(mask) == len(self._parts):
            return self._nested(dict(zip(self._parts, mask, strict=True)))
        try:
            flat = np.asarray(np.concatenate(mask, axis=None) if is_ragged else mask, np.float64).ravel()
        except (TypeError, ValueError):
            raise Breach(f"an {MASK} should be an array of 0 and 1, and is {brief(mask)}") from None
        if isinstance(self._space, spaces.MultiBinary) and 2 * len(flat) == self._size:
            if not set(flat.tolist()) <= {0, 1, 2}:
                raise Breach(f"the {MASK} of a MultiBinary should hold 0 (off), 1 (on) or 2 (free): {brief(mask)}")
            return _SWITCH[flat.astype(np.intp)].ravel()
        if len(flat) != self._size:
            raise Breach(f"an {MASK} of {len(flat)} entries does not fit {self._space!s:.80}")
        allowed = flat == 1
        if np.count_nonzero(allowed) != np.count_nonzero(flat):
            raise Breach(f"an {MASK} should hold 1 for a legal action and 0 for any other, and is {brief(mask)}")
        return allowed

    def _nested(self, mask: Mapping[Any, Any]) -> Array:
        if not self._parts or any(part._size and key not in mask for key, part in self._parts.items()):
            raise Breach(f"an {MASK} with the keys {brief(list(mask))} does not fit {self._space!s:.80}")
        return np.concatenate([part.read(mask.get(key)) for key, part in self._parts.items()])
