"""Bradley-Terry ratings on the Elo scale: a lead of 400 points is odds of ten to one."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

_POINTS_PER_LOGIT = 400 / math.log(10)
_PRIOR_SPREAD = 1000 / _POINTS_PER_LOGIT  # wide; it only keeps an unbeaten or unplayed player finite
_MAX_STEPS = 200
RESAMPLES = 1000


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


def rate_players(pairs: ArrayLike, points: ArrayLike, rng: np.random.Generator) -> NDArray[np.float64]:
    """[player, 3]: each rating and the ends of its 95% interval. The ratings average 0.

    `pairs[game]` holds two players' numbers, and `points[game, episode]` what the first of them scored.

    The interval is from the Bayesian bootstrap (Rubin, 1981). All games share their worlds, so an episode has one
    weight in all of them. Each player also gets one imagined draw, spread over its opponents: without it, a clean sweep
    would be the same in every resample and seem certain.
    """
    first, second = np.asarray(pairs).T
    scored = np.asarray(points, np.float64)
    met = np.zeros((max(first.max(), second.max()) + 1,) * 2, bool)
    met[first, second] = met[second, first] = True
    imagined = met * 0.5 / met.sum(axis=1).max()

    def fit(weights: NDArray[np.float64], start: NDArray[np.float64]) -> NDArray[np.float64]:
        table, won = start.copy(), scored @ weights
        np.add.at(table, (first, second), won)
        np.add.at(table, (second, first), weights.sum() - won)
        return fit_ratings(table)

    episodes = scored.shape[1]
    resampled = [fit(rng.exponential(np.ones(episodes)), rng.gamma(imagined)) for _ in range(RESAMPLES)]
    return np.column_stack([fit(np.ones(episodes), imagined), *np.quantile(resampled, [0.025, 0.975], axis=0)])
