"""Random numbers as pure functions of a key.

A draw depends only on what it is keyed by (seed, purpose, world, episode, step), never on how many draws came before.
So there is no generator state to save, and evaluation, batch size and thread count cannot disturb each other.
The mixing function is SplitMix64 (Steele, Lea and Flood, 2014).
"""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Keys = NDArray[np.uint64]


def derive_seed(*parts: int | str) -> int:
    """A 63-bit seed for a purpose, such as `derive_seed(seed, "evaluation", 3)`."""
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def _top_bits(words: Any, count: int) -> Any:
    return (words >> (64 - count)) & (2**count - 1)


def mix(keys: Any, counters: Any) -> Any:
    """New keys from int64 arrays or tensors, broadcast together. They are signed, since torch lacks unsigned sums."""
    mixed = keys + (counters + 1) * (0x9E3779B97F4A7C15 - 2**64)
    mixed = (mixed ^ _top_bits(mixed, 34)) * (0xBF58476D1CE4E5B9 - 2**64)
    mixed = (mixed ^ _top_bits(mixed, 37)) * (0x94D049BB133111EB - 2**64)
    return mixed ^ _top_bits(mixed, 33)


def draws(keys: Any, places: Any) -> Any:
    """A number in [0, 1) for each key, and on a new last axis for each of `places`, which are 0, 1 and so on."""
    whole = _top_bits(mix(keys[..., None], places), 53)
    return (whole if isinstance(whole, np.ndarray) else whole.double()) * 2.0**-53


def fold(keys: Keys | int, counters: ArrayLike) -> Keys:
    """`mix` for the unsigned keys that environments keep."""
    first, second = (np.array(one, np.uint64, ndmin=1).view(np.int64) for one in (keys, counters))
    return mix(first, second).view(np.uint64)


def uniform(keys: Keys, count: int) -> NDArray[np.float64]:
    """`count` draws for each of those keys."""
    return draws(keys.view(np.int64), np.arange(count))
