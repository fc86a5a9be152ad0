import itertools

import numpy as np
import pytest
from scipy import stats

from hmp_pl.reports.statistics import (
    MAX_CURVE_POINTS,
    Series,
    aggregate,
    bootstrap_interval,
    first_reaching,
    interquartile_mean,
    median_time,
)


def series(x, y):
    return Series(np.array(x, dtype=float), np.array(y, dtype=float))


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        pytest.param([7], 7, id="one run"),
        pytest.param([0, 1, 8], 3, id="three runs give the mean"),
        pytest.param([100, 2, -50, 4], 3, id="four lose both ends"),
        pytest.param([9, 1, 2, 3, 4, 7, 1000, -1000], 4, id="eight lose two at each end"),
    ],
)
def test_iqm_matches_hand_worked_value(scores, expected):
    assert interquartile_mean(np.array(scores, dtype=float)) == expected


@pytest.mark.parametrize("num_runs", range(1, 14))
def test_iqm_matches_scipy(num_runs):
    scores = np.random.default_rng(num_runs).normal(size=(5, num_runs))
    assert interquartile_mean(scores) == pytest.approx(stats.trim_mean(scores, 0.25, axis=1))


@pytest.mark.parametrize("scores", [[0.2, 0.9, 0.5], [0.0, 3.0, 1.0, 10.0]])
def test_interval_matches_the_enumeration_of_every_resample(scores):
    every = stats.trim_mean(list(itertools.product(scores, repeat=len(scores))), 0.25, axis=1)
    exact = np.quantile(every, [0.025, 0.975], method="inverted_cdf")
    assert bootstrap_interval(np.array(scores)) == pytest.approx(tuple(exact))


@pytest.mark.parametrize("num_runs", [10, 25])
def test_interval_matches_scipy(num_runs):
    scores = np.random.default_rng(num_runs).exponential(size=num_runs)
    expected = stats.bootstrap(
        (scores,),
        lambda sample, axis: stats.trim_mean(sample, 0.25, axis=axis),
        method="percentile",
        n_resamples=50_000,
        random_state=1,
    ).confidence_interval
    # Both are Monte Carlo estimates. A 90% interval would be off by about twice this tolerance.
    assert bootstrap_interval(scores) == pytest.approx(tuple(expected), abs=0.04 * (expected.high - expected.low))


def test_interval_ignores_the_order_of_runs():
    scores = np.random.default_rng(0).normal(size=9)
    assert bootstrap_interval(scores) == bootstrap_interval(scores[::-1])


def test_two_runs_get_no_interval():
    assert np.isnan(bootstrap_interval(np.array([0.1, 0.9]))).all()


def test_runs_are_interpolated_but_never_extended():
    curve = aggregate([series([0, 4], [0, 8]), series([1, 2], [5, 5]), series([1, 3], [2, 10])])

    assert curve.x.tolist() == [0, 1, 2, 3, 4]
    assert curve.num_runs.tolist() == [1, 3, 3, 2, 1]
    assert curve.iqm.tolist() == [0, 3, 5, 8, 8]
    assert curve.low == pytest.approx([np.nan, 2, 4, np.nan, np.nan], nan_ok=True)
    assert curve.high == pytest.approx([np.nan, 5, 6, np.nan, np.nan], nan_ok=True)


def test_runs_that_do_not_overlap_are_not_joined():
    curve = aggregate([series([1, 2], [0, 0]), series([6], [1])])

    assert curve.num_runs.tolist() == [1, 1, 0, 1]
    assert curve.iqm == pytest.approx([0, 0, np.nan, 1], nan_ok=True)


def test_a_long_curve_is_thinned_but_keeps_the_end_of_each_run():
    curve = aggregate([series(range(5000), range(5000)), series(range(1234), range(1234))])

    assert len(curve.x) <= MAX_CURVE_POINTS + 1
    assert curve.x[curve.num_runs == 2].max() == 1233
    assert curve.iqm.tolist() == curve.x.tolist()


@pytest.mark.parametrize(("threshold", "expected"), [(0.1, 10), (0.5, 20), (0.8, 20), (0.85, 40), (0.95, None)])
def test_a_threshold_is_reached_at_a_measurement(threshold, expected):
    assert first_reaching(series([10, 20, 30, 40], [0.1, 0.8, 0.3, 0.9]), threshold) == expected


@pytest.mark.parametrize(
    ("times", "expected"),
    [([1, 9, 2], 2), ([1, None, 2], 2), ([1, 2, 4, None], 3), ([1, None], None), ([1, None, None], None)],
)
def test_runs_that_never_arrive_count_as_slowest(times, expected):
    assert median_time(times) == expected
