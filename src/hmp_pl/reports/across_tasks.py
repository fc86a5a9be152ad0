"""Statistics of normalised scores over several tasks (Agarwal et al., 2021). Every task weighs the same.

A resample is held as the weight that it gives each run, so each statistic is written once, for a table of weights.
The first row of that table is the sample itself, and the others are the stratified bootstrap's.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hmp_pl.reports.statistics import MIN_RUNS_FOR_INTERVAL, RESAMPLES, Floats, percentile_interval

Scores = Sequence[Floats]  # one algorithm's runs on each task


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None = None  # None if there are too few runs
    high: float | None = None


@functools.lru_cache(maxsize=256)
def _weights(num_runs: int, task: int, stream: int) -> Floats:
    """Each run's share of its task, as `resample run`. Tasks and streams are drawn independently."""
    even = np.full(num_runs, 1 / num_runs)
    return np.vstack([even, np.random.default_rng([task, stream]).multinomial(num_runs, even, RESAMPLES) / num_runs])


def _strata(scores: Scores, stream: int = 0) -> list[tuple[Floats, Floats]]:
    """Each task's scores and their weights. Sorting makes the result independent of the order of the runs."""
    return [(np.sort(runs), _weights(len(runs), task, stream)) for task, runs in enumerate(scores)]


def _estimate(resampled: Floats, scores: Scores) -> Estimate:
    """A task with too few runs would pass for one with no spread, so it rules out an interval."""
    resampled = resampled.round(12)  # weights add up to 1 only nearly, and a probability must not pass it
    if min(map(len, scores)) < MIN_RUNS_FOR_INTERVAL:
        return Estimate(float(resampled[0]))
    return Estimate(float(resampled[0]), *map(float, percentile_interval(resampled[1:])))


def _pooled(scores: Scores) -> tuple[Floats, Floats]:
    """All the scores in rising order, and their weights, which add up to 1 in each resample."""
    values, weights = (np.concatenate(parts, axis=-1) for parts in zip(*_strata(scores), strict=True))
    order = np.argsort(values, kind="stable")
    return values[order], weights[:, order] / len(scores)


def aggregates(scores: Scores) -> dict[str, Estimate]:
    values, weights = _pooled(scores)
    # As within a task, the quarter is rounded down to whole runs. A run across the cut keeps part of its weight.
    cut = (len(values) // 4) / len(values)
    middle = np.diff(weights.cumsum(axis=1).clip(cut, 1 - cut), prepend=cut) / (1 - 2 * cut)
    resampled = {
        "iqm": middle @ values,
        "mean": weights @ values,
        "median": np.median([shares @ runs for runs, shares in _strata(scores)], axis=0),
        "optimality_gap": weights @ (1 - values).clip(min=0),
    }
    return {name: _estimate(one, scores) for name, one in resampled.items()}


def performance_profile(scores: Scores, thresholds: Floats) -> list[Estimate]:
    """The share of the runs that score more than each threshold."""
    values, weights = _pooled(scores)
    return [_estimate(shares, scores) for shares in (values > thresholds[:, None]) @ weights.T]


def probability_of_improvement(scores: Scores, rivals: Scores) -> Estimate:
    """The chance that a run beats a rival's on a task drawn at random. A tie counts as half."""
    by_task = [
        ((ours @ (np.sign(runs[:, None] - others) + 1) / 2) * theirs).sum(axis=1)
        for (runs, ours), (others, theirs) in zip(_strata(scores), _strata(rivals, stream=1), strict=True)
    ]
    return _estimate(np.mean(by_task, axis=0), [*scores, *rivals])
