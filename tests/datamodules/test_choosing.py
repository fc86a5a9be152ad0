"""The kernel that chooses actions, against the Python code that it stands in for."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hmp_pl.cpu import fast_paths
from hmp_pl.datamodules.rollout import choosing, choosing_kernel
from hmp_pl.tensors.records import Resonance
from tests import playing
from tests.graphs import fixed_shapes

SIZES = 3, 6


@pytest.fixture(autouse=True)
def _fresh_start(monkeypatch):
    fast_paths.forget()
    monkeypatch.setattr(choosing_kernel, "GUARD", replace(choosing_kernel.GUARD, calls=0, refusal=None))


def inputs(spread=3.0):
    rng = np.random.default_rng(0)
    logits, legal = spread * rng.standard_normal((200, 9), np.float32), rng.random((200, 9)) < 0.6
    legal[:, [1, 5]] = True
    lapses = np.where(np.arange(200)[:, None] < 40, rng.random((200, 2)), -1)
    return logits, legal, rng.random(200) < 0.3, rng.random((200, 2)), lapses


def choose(given, resonance=None):
    logits, legal, greedy, draws, lapses = given
    return playing.choose(logits, legal, SIZES, greedy=greedy, draws=draws, resonance=resonance, lapses=lapses)


def in_python(given, resonance=None):
    with fixed_shapes():
        return choose(given, resonance)


def test_the_kernel_was_written_from_the_present_code():
    assert choosing_kernel.DEFINITION.change() is None, "make the kernel follow the edit, then update the digest"


@pytest.mark.parametrize("spread", [0.0, 3.0, 300.0])
@pytest.mark.parametrize("resonance", [None, Resonance(0.5, 0.05), Resonance(0.99, 0.6)])
def test_the_kernel_chooses_as_python_does(resonance, spread):
    given = inputs(spread)

    for found, expected in zip(choose(given, resonance), in_python(given, resonance), strict=True):
        assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
    assert fast_paths.in_use()["actions"].is_fast


def test_draws_on_a_border_raise_no_false_alarm():
    logits, legal, greedy, draws, lapses = given = inputs()
    draws[:, 0] = in_python(given).sampled_from[:, 0]

    choose((logits, legal, greedy, draws, lapses))

    assert fast_paths.in_use()["actions"].is_fast


def test_patched_resonance_takes_effect_at_once(monkeypatch):
    given = inputs()
    choose(given)
    monkeypatch.setattr(choosing, "resonate", lambda probs, *_, **__: probs)

    assert_allclose(choose(given, Resonance(0.5, 0.05)).actions, choose(given).actions)
    assert fast_paths.in_use()["actions"].detail.endswith("resonate has been patched")


@pytest.mark.parametrize("output", range(2), ids=choosing.Choice._fields[:2])
def test_a_kernel_that_disagrees_is_dropped_for_good(output, monkeypatch):
    def faulty(*arguments):
        found = kernel(*arguments)
        found[output][50] += 1
        return found

    given, kernel = inputs(), choosing_kernel.choose
    monkeypatch.setattr(choosing_kernel, "choose", faulty)

    for _ in range(2):
        assert np.array_equal(choose(given)[output], in_python(given)[output])
    assert not fast_paths.in_use()["actions"].is_fast
