"""An environment's `state()`, as one vector for the critic."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from hmp_pl.envs.outside.contract import Breach, summary
from hmp_pl.envs.protocol import Array

MAX_STATE_FEATURES = 4096  # a larger state, such as a picture of the whole field, is left unread
_WAY_OUT = "correct it, or set env.use_state=false"


def _numbers(state: Any) -> Array:
    if isinstance(state, Mapping | tuple) and state:
        return np.concatenate([_numbers(part) for part in (state.values() if isinstance(state, Mapping) else state)])
    return np.array([] if isinstance(state, Mapping) else state, np.float32).ravel()


def _flattened(env: Any, state: Any) -> Array:
    if isinstance(state, Mapping | tuple) and hasattr(env, "state_space"):
        state = spaces.flatten(env.state_space, state)
    return _numbers(state)


def _unreadable(error: Exception) -> Breach:
    return Breach(f"state() cannot be read as numbers ({summary(error)}); {_WAY_OUT}")


def state_size(env: Any) -> int:
    """Of an environment that has been reset. 0 if it has no state to read."""
    try:
        # Some environments keep their own data under the method's name.
        state = env.state() if callable(getattr(env, "unwrapped", env).state) else None
        size = 0 if state is None else len(_flattened(env, state))
    except (NotImplementedError, AttributeError):
        return 0
    except Exception as error:
        raise _unreadable(error) from None
    return size if size <= MAX_STATE_FEATURES else 0


def read_state(env: Any, size: int) -> Array:
    try:
        state = _flattened(env, env.state())
    except Exception as error:
        raise _unreadable(error) from None
    if len(state) != size:
        raise Breach(f"state() must keep its size, and went from {size} numbers to {len(state)}; {_WAY_OUT}")
    if not np.isfinite(state).all():
        raise Breach(f"state() is None, NaN or infinite; {_WAY_OUT}")
    return state
