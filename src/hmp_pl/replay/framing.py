"""Where a camera that follows the action looks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hmp_pl.envs.protocol import Array
from hmp_pl.replay.format import Replay

_REACH = 8  # frames either side that steady the camera
_MARGIN, _LEAST_HALF_SIZE = 4, 24  # in radii of the largest unit


def follow_action(replay: Replay) -> Array:
    """[frame, 4]: the centre's x and y, the half width and the half height of a box that holds every living unit."""
    # The least x and y and the negated greatest, so that one minimum widens all four sides.
    sides = np.full((replay.num_steps + 1, 4), np.inf)
    for unit in replay.units:
        life = sides[unit.born : unit.last_frame + 1]
        np.minimum(life, np.array([unit.x, unit.y, np.negative(unit.x), np.negative(unit.y)]).T, out=life)
    empty = np.isinf(sides[:, 0])
    sides[empty] = sides.min(axis=0)

    def windows(values: Array) -> Array:
        return sliding_window_view(np.pad(values, ((_REACH, _REACH), (0, 0)), "edge"), 2 * _REACH + 1, axis=0)

    # Widening before smoothing, over the same reach, means that smoothing never cuts a unit off.
    weights = np.hanning(2 * _REACH + 1)
    sides = windows(windows(sides).min(axis=2)) @ (weights / weights.sum())
    low, high = sides[:, :2], -sides[:, 2:]
    radius = max(kind.radius for kind in replay.kinds)
    half_size = np.maximum((high - low) / 2 + _MARGIN * radius, _LEAST_HALF_SIZE * radius)
    return np.hstack([(low + high) / 2, half_size])
