"""Random numbers as pure functions of a key.

A draw depends only on what it is keyed by (seed, purpose, world, episode, step), never on how many draws came before.
So there is no generator state to save, and evaluation, batch size and thread count cannot disturb each other.
The mixing function is SplitMix64 (Steele, Lea and Flood, 2014).
"""

import hashlib

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmp_pl.cpu._streams import fill_folded, fill_uniform

Keys = NDArray[np.uint64]


def derive_seed(*parts: int | str) -> int:
    """A 63-bit seed for a purpose, such as `derive_seed(seed, "evaluation", 3)`."""
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def fold(keys: Keys | int, counters: ArrayLike) -> Keys:
    """New keys from `keys` and non-negative `counters`, broadcast together."""
    first, second = np.asarray(keys, np.uint64, order="C"), np.array(counters, np.uint64, order="C", ndmin=1)
    if first.ndim and first.shape != second.shape and second.shape != (1,):
        first, second = map(np.ascontiguousarray, np.broadcast_arrays(first, second))
    folded = np.empty(first.shape or second.shape, np.uint64)
    fill_folded(first, second, folded)
    return folded


def uniform(keys: Keys, count: int) -> NDArray[np.float64]:
    """`count` numbers in [0, 1) for each key, on a new last axis: the top 53 bits of its folds with 0, 1 and so on."""
    draws = np.empty((*keys.shape, count))
    fill_uniform(np.ascontiguousarray(keys, np.uint64), count, draws)
    return draws
