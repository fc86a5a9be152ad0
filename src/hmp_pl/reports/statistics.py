"""Aggregates over runs: the interquartile mean (IQM), its bootstrap interval, and time to a threshold."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

CONFIDENCE = 0.95
RESAMPLES = 10_000
MIN_RUNS_FOR_INTERVAL = 3  # resampling fewer only gives back the runs themselves
MAX_CURVE_POINTS = 500


@dataclass(frozen=True)
class Series:
    """One run's values, in order of `x`."""

    x: Floats
    y: Floats


@dataclass(frozen=True)
class Curve:
    x: Floats
    iqm: Floats  # NaN where no run has data
    low: Floats  # NaN where too few have
    high: Floats
    num_runs: NDArray[np.int64]


def _middle_half(count: int) -> slice:
    return slice(count // 4, count - count // 4)


def interquartile_mean(scores: Floats) -> Floats:
    """Over the last axis. A quarter, rounded down, is cut from each end, so up to three runs give the plain mean."""
    return np.sort(scores)[..., _middle_half(scores.shape[-1])].mean(axis=-1)


@functools.lru_cache(maxsize=16)
def _resample_weights(num_runs: int) -> Floats:
    """The weight of the k-th lowest score in each resample's IQM, as `rank resample`.

    Drawing ranks instead of runs turns the bootstrap into one matrix product, whatever order the runs come in.
    """
    ranks = np.sort(np.random.default_rng(0).integers(num_runs, size=(RESAMPLES, num_runs)))
    kept = ranks[:, _middle_half(num_runs)]
    weights = np.zeros((num_runs, RESAMPLES))
    np.add.at(weights, (kept, np.arange(RESAMPLES)[:, None]), 1 / kept.shape[1])
    return weights


def bootstrap_interval(scores: Floats) -> tuple[Floats, Floats]:
    """The percentile bootstrap interval of the IQM over the last axis; NaN for too few runs."""
    if scores.shape[-1] < MIN_RUNS_FOR_INTERVAL:
        return np.full(scores.shape[:-1], np.nan), np.full(scores.shape[:-1], np.nan)
    return percentile_interval(np.sort(scores) @ _resample_weights(scores.shape[-1]))


def percentile_interval(resampled: Floats) -> tuple[Floats, Floats]:
    """The resamples are on the last axis."""
    low, high = np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=-1)
    return low, high


def aggregate(runs: Sequence[Series]) -> Curve:
    """A run counts from its first value to its last, and is interpolated linearly in between."""
    x = np.unique(np.concatenate([run.x for run in runs]))
    if len(x) > MAX_CURVE_POINTS:
        ends = [run.x[[0, -1]] for run in runs]
        x = np.unique(np.concatenate([x[np.linspace(0, len(x) - 1, MAX_CURVE_POINTS).astype(int)], *ends]))
    # NaN sorts last, so each row starts with the runs that are present.
    values = np.sort(np.column_stack([np.interp(x, run.x, run.y, left=np.nan, right=np.nan) for run in runs]))
    num_runs = np.isfinite(values).sum(axis=1)
    iqm, low, high = np.empty((3, len(x)))
    for count in np.unique(num_runs):
        where = num_runs == count
        iqm[where] = interquartile_mean(values[where, :count])
        low[where], high[where] = bootstrap_interval(values[where, :count])
    return _mark_gaps(Curve(x, iqm, low, high, num_runs), runs)


def _mark_gaps(curve: Curve, runs: Sequence[Series]) -> Curve:
    """Add an empty point wherever one run ends before the next begins, so that no line joins them."""
    spanned = np.any([(run.x[0] <= curve.x[:-1]) & (curve.x[1:] <= run.x[-1]) for run in runs], axis=0)
    gaps = np.flatnonzero(~spanned) + 1
    x = np.insert(curve.x, gaps, (curve.x[gaps - 1] + curve.x[gaps]) / 2)
    iqm, low, high = (np.insert(values, gaps, np.nan) for values in (curve.iqm, curve.low, curve.high))
    return Curve(x, iqm, low, high, np.insert(curve.num_runs, gaps, 0))


def first_reaching(run: Series, threshold: float) -> float | None:
    """Where the first value at or above the threshold was measured."""
    reached = run.x[run.y >= threshold]
    return float(reached[0]) if len(reached) else None


def median_time(times: Sequence[float | None]) -> float | None:
    """A run that never got there counts as slowest, since leaving it out would flatter the group.

    So there is a median only if more than half of the runs got there.
    """
    median = float(np.median([math.inf if time is None else time for time in times]))
    return median if math.isfinite(median) else None
