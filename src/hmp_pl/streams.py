"""Random numbers as pure functions of a key.

A draw depends only on what it is keyed by (seed, purpose, world, episode, step), never on how many draws came before.
So there is no generator state to save, and evaluation, batch size and thread count cannot disturb each other.
The mixing function is SplitMix64 (Steele, Lea and Flood, 2014).
"""

import hashlib

import numpy as np
from numpy.typing import ArrayLike, NDArray

Keys = NDArray[np.uint64]

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def derive_seed(*parts: int | str) -> int:
    """A 63-bit seed for a purpose, such as `derive_seed(seed, "evaluation", 3)`."""
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def fold(keys: Keys | int, counters: ArrayLike) -> Keys:
    """New keys from `keys` and non-negative `counters`, broadcast together."""
    mixed = np.asarray(keys, dtype=np.uint64) + (np.atleast_1d(counters).astype(np.uint64) + 1) * _GOLDEN_RATIO
    mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> 31)


def uniform(keys: Keys, count: int) -> NDArray[np.float64]:
    """`count` numbers in [0, 1) for each key, on a new last axis."""
    return (fold(keys[..., None], np.arange(count)) >> 11) * 2.0**-53
