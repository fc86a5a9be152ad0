"""Where a camera that follows the action looks."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hmp_pl.envs.protocol import Array
from hmp_pl.replay.battle.format import Replay

_REACH = 8  # frames either side that steady the camera
_MARGIN, _LEAST_HALF_SIZE = 4, 24  # in radii of the largest unit, and of a typical one
_ROOMY_HALF_SIZE = 36  # the least where an obstacle moves or changes size, which a close view would miss


def follow_action(replay: Replay) -> Array:
    """[frame, 5]: a box that holds every living unit and key object.

    The columns are its centre's x and y, its half width and half depth, and its height. That is 0 while all are low.
    """
    # The least x and y and the negated greatest x, y and z, so that one minimum widens every side.
    sides = np.full((replay.num_steps + 1, 5), np.inf)

    def widen(frames: slice, *track: Sequence[float], margin: float = 0) -> None:
        x, y, z = (np.take(values, range(len(sides[frames])), mode="clip") for values in track)
        np.minimum(sides[frames], np.c_[x - margin, y - margin, -x - margin, -y - margin, -z], out=sides[frames])

    for unit in replay.units:
        widen(slice(unit.born, unit.last_frame + 1), unit.x, unit.y, unit.z)
    for item in replay.objects:
        kind = replay.kinds[item.kind]
        widen(slice(None), item.x, item.y, item.z, margin=max([kind.radius, *kind.ranges.values()]))
    empty = np.isinf(sides[:, 0])
    sides[empty] = sides.min(axis=0)
    radii = [replay.kinds[unit.kind].radius for unit in replay.units]
    radius = np.median(radii)
    sides[:, 4] += replay.arena.floor
    sides[-sides[:, 4] < _LEAST_HALF_SIZE * radius, 4] = 0

    def windows(values: Array) -> Array:
        return sliding_window_view(np.pad(values, ((_REACH, _REACH), (0, 0)), "edge"), 2 * _REACH + 1, axis=0)

    # Widening before smoothing, over the same reach, means that smoothing never cuts a unit off.
    weights = np.hanning(2 * _REACH + 1)
    sides = windows(windows(sides).min(axis=2)) @ (weights / weights.sum())
    low, high = sides[:, :2], -sides[:, 2:4]
    # On a huge map, bodies are drawn far larger than they are.
    margin = np.maximum(_MARGIN * max(radii), (high - low).max(axis=1, keepdims=True) / 20)
    least = _ROOMY_HALF_SIZE if any(one.num_frames > 1 for one in replay.obstacles) else _LEAST_HALF_SIZE
    half_size = np.maximum((high - low) / 2 + margin, least * radius)
    return np.hstack([(low + high) / 2, half_size, -sides[:, 4:]])
