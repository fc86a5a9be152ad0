from dataclasses import astuple

import numpy as np
import pytest

from hmp_pl.reports.across_tasks import aggregates, performance_profile, probability_of_improvement

# The expected figures for these are from rliable 1.2.0, with SciPy 1.17.1 and arch 7.2.0, after `np.random.seed(0)`:
# `get_interval_estimates` of its four `aggregate_*` functions and `create_performance_profile`, with 10,000 resamples,
# and `get_interval_estimates` of `probability_of_improvement`, with 2,000. Its resamples are not ours, so the ends
# of an interval agree only as well as two bootstraps do.
OURS = np.array(
    [[0.91, 0.85, 0.97, 0.62, 0.88, 0.79], [0.35, 0.52, 0.11, 0.47, 0.60, 0.29], [1.20, 0.74, 1.05, 0.93, 0.68, 1.31]]
)
THEIRS = np.array(
    [[0.80, 0.85, 0.55, 0.71, 0.90, 0.66], [0.42, 0.05, 0.33, 0.20, 0.47, 0.15], [0.70, 0.98, 0.40, 0.81, 0.59, 1.05]]
)
UNEQUAL = [np.array([0.0, 0.4]), np.array([0.2, 0.6, 0.6, 0.8, 1.0, 1.6])]


@pytest.mark.parametrize(
    ("name", "value", "low", "high"),
    [
        ("iqm", 0.752, 0.6740, 0.8290),
        ("mean", 0.73722222, 0.6561, 0.8161),
        ("median", 0.83666667, 0.7400, 0.9100),
        ("optimality_gap", 0.29388889, 0.2322, 0.3589),
    ],
)
def test_aggregates_agree_with_rliable(name, value, low, high):
    found = aggregates(OURS)[name]

    assert found.value == pytest.approx(value)
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.004)


def test_the_profile_agrees_with_rliable():
    found = performance_profile(OURS, np.array([0.3, 0.6, 0.9]))

    expected = [(0.88888889, 0.77777778, 1), (0.66666667, 0.66666667, 0.66666667), (0.33333333, 0.16666667, 0.5)]
    np.testing.assert_allclose(list(map(astuple, found)), expected, rtol=1e-7)


def test_the_probability_of_improvement_agrees_with_rliable():
    found = probability_of_improvement(OURS, THEIRS)

    assert found.value == pytest.approx(0.71759259)
    assert (found.low, found.high) == pytest.approx((0.5231, 0.8704), abs=0.02)


def test_a_task_with_more_runs_weighs_no_more():
    found = {name: estimate.value for name, estimate in aggregates(UNEQUAL).items()}

    # In twelfths, the sorted runs weigh 3, 1, 3, 1, 1, 1, 1 and 1, and three are cut from each end.
    iqm = (0.2 + 3 * 0.4 + 0.6 + 0.6) / 6
    assert found == pytest.approx({"iqm": iqm, "mean": 0.5, "median": 0.5, "optimality_gap": (0.8 + 0.3) / 2})
    assert performance_profile(UNEQUAL, np.array([0.3]))[0].value == pytest.approx((1 / 2 + 5 / 6) / 2)


def test_a_tie_is_half_an_improvement():
    rivals = [np.array([0.4]), np.array([0.6, 1.0])]

    assert probability_of_improvement(UNEQUAL, rivals).value == pytest.approx((0.5 / 2 + (4 + 1.5) / 12) / 2)


def test_one_task_with_too_few_runs_rules_out_an_interval():
    assert aggregates(UNEQUAL)["iqm"].low is None
    assert probability_of_improvement(OURS[:2], UNEQUAL).high is None
