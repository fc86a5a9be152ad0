"""Random Gymnasium spaces, and an environment that has them, which importing this module registers."""

import gymnasium
import numpy as np
from gymnasium import spaces

WHOLE = (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)
REAL = (np.float16, np.float32, np.float64)


def _one_of(rng, options):
    return options[rng.integers(len(options))]


def _shape(rng, most_axes, least=1):
    return tuple(rng.integers(least, 4, rng.integers(most_axes + 1)).tolist())


def _start(rng, dtype, size):
    """Often at one end of the type, where careless sums overflow."""
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max - size
    return _one_of(rng, [0, 1, max(least, -2), least, most])


def _discrete(rng, most_axes):
    dtype, size = _one_of(rng, WHOLE), _one_of(rng, [1, 2, 5, 100])
    return spaces.Discrete(size, start=_start(rng, dtype, size), dtype=dtype)


def _multi_discrete(rng, most_axes):
    dtype, shape = _one_of(rng, WHOLE), _shape(rng, min(most_axes, 3))
    sizes = rng.choice([1, 2, 3, 90], shape)
    starts = np.array([_start(rng, dtype, int(size)) for size in np.ravel(sizes)], dtype).reshape(shape)
    return spaces.MultiDiscrete(sizes, dtype, start=starts)


def _multi_binary(rng, most_axes):
    return spaces.MultiBinary(_shape(rng, most_axes) or 3)


def _box(rng, most_axes):
    dtype, shape = _one_of(rng, [*WHOLE, *REAL * 2, np.bool_]), _shape(rng, most_axes, _one_of(rng, [0, 1, 1, 1]))
    if dtype in REAL:
        low, high = _one_of(rng, [(-1, 1), (0.1, 0.3), (2, 2), (0, np.inf), (-np.inf, -5), (-np.inf, np.inf)])
    elif dtype is np.bool_:
        low, high = 0, 1
    elif rng.random() < 0.3 and (np.prod(shape) > 1 or np.iinfo(dtype).bits != 16):  # one head of 65,536 is slow
        low, high = np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**62)
    else:
        high = (low := _one_of(rng, [0, 3, np.iinfo(dtype).min // 2, np.iinfo(dtype).max // 4])) + int(rng.integers(4))
    return spaces.Box(low, high, shape, dtype)


def random_space(rng, most_axes, depth=2):
    """Only the whole may have more than two axes, since an agent's grids must be of one size."""
    if depth and rng.random() < 0.35:
        parts = [random_space(rng, min(most_axes, 2), depth - 1) for _ in range(rng.integers(1, 4))]
        return spaces.Tuple(parts) if rng.random() < 0.5 else spaces.Dict(list(zip("zya", parts, strict=False)))
    return _one_of(rng, [_discrete, _multi_discrete, _multi_binary, _box, _box, _box])(rng, most_axes)


def drawn(seed):
    """Returns an observation space and an action space that has something to choose."""
    rng = np.random.default_rng(seed)
    seen = random_space(rng, 5)
    while not spaces.flatdim(acted := random_space(rng, 3)):
        pass
    return seen, acted


class Echo(gymnasium.Env):
    """Shows samples of its observation space, and notes what it showed and was sent."""

    chosen = None  # the two spaces
    shown = received = None

    def __init__(self):
        self.observation_space, self.action_space = self.chosen

    def _show(self):
        Echo.shown = self.observation_space.sample()
        return Echo.shown

    def reset(self, seed=None, options=None):
        self.observation_space.seed(seed)
        return self._show(), {}

    def step(self, action):
        assert self.action_space.contains(action), f"{action!r} is not in {self.action_space}"
        Echo.received = action
        return self._show(), 1.0, False, False, {}


gymnasium.register("Echo-v0", Echo, max_episode_steps=3)
