"""Copies saved state back into an environment's arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.errors import UserError


def damaged(problem: str) -> UserError:
    return UserError(f"the environment's saved state is damaged or from other settings: {problem}")


def restore(arrays: Mapping[str, Array], saved: Mapping[str, Any]) -> None:
    """Fill every array or none. Shapes must match exactly, or one saved world would be broadcast into many."""
    for name, array in arrays.items():
        if name not in saved:
            raise damaged(f"'{name}' is missing")
        if np.shape(saved[name]) != array.shape:
            raise damaged(f"'{name}' has shape {tuple(np.shape(saved[name]))}, expected {array.shape}")
    for name, array in arrays.items():
        array[...] = saved[name]
