"""Bradley-Terry ratings on the Elo scale: a lead of 400 points is odds of ten to one."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

_POINTS_PER_LOGIT = 400 / math.log(10)
_PRIOR_SPREAD = 1000 / _POINTS_PER_LOGIT  # wide; it only keeps an unbeaten or unplayed player finite
_MAX_STEPS = 200


def fit_ratings(points: ArrayLike, prior: ArrayLike = 0.0) -> NDArray[np.float64]:
    """The likeliest ratings, given a normal prior around `prior`.

    `points[i, j]` is what `i` scored against `j`: 1 for a win and a half for a draw.
    """
    scored = np.asarray(points, np.float64)
    games = scored + scored.T
    centre = np.broadcast_to(np.asarray(prior, np.float64), len(scored)) / _POINTS_PER_LOGIT
    ratings = centre.copy()
    for _ in range(_MAX_STEPS):
        expected = 0.5 + 0.5 * np.tanh((ratings[:, None] - ratings) / 2)
        slope = (scored - games * expected).sum(axis=1) - (ratings - centre) / _PRIOR_SPREAD**2
        information = games * expected * (1 - expected)
        step = np.linalg.solve(np.diag(information.sum(axis=1) + _PRIOR_SPREAD**-2) - information, slope)
        # Newton's method overshoots where a pair is far from even.
        ratings += step / max(1.0, np.abs(step).max(initial=0))
        if np.abs(step).max(initial=0) < 1e-9:
            break
    return ratings * _POINTS_PER_LOGIT
