"""The kernels for the relative features alone, which the general networks use."""

import copy
from dataclasses import astuple, replace

import pytest
import torch
from torch.testing import assert_close

from hmp_pl.cpu import fast_paths
from hmp_pl.modules.networks.relative import features as plain
from hmp_pl.modules.networks.relative.kernels import _call, features
from tests.modules.networks.test_compiled import CASES, case


@pytest.fixture(autouse=True)
def _fresh_start(monkeypatch):
    fast_paths.forget()
    for name in "SIGHTINGS_GUARD", "UNITS_GUARD":
        monkeypatch.setattr(features, name, replace(getattr(features, name), calls=0, refusal=None))


def both(overrides=CASES[0]):
    policy, _, (observation, _, acting) = case(overrides)
    spec = policy.actor.tables.spec
    return copy.deepcopy(features.CompiledFeatures(spec)), plain.RelativeFeatures(spec), (observation, acting)


def outputs(module, observation, acting):
    units, sides = module.units(observation)
    return astuple(module.sightings(observation, acting)), units, astuple(sides)


@pytest.mark.parametrize("variant", _call.VARIANTS)
@pytest.mark.parametrize("overrides", CASES, ids=" ".join)
def test_they_equal_pytorchs(overrides, variant, monkeypatch):
    monkeypatch.setattr(_call, "VARIANTS", (variant,))
    fused, reference, (observation, acting) = both(overrides)

    for some in acting & False, acting:
        assert_close(outputs(fused, observation, some), outputs(reference, observation, some), rtol=1e-4, atol=1e-4)
    assert fast_paths.in_use()["features"].is_fast


EDITS = {
    "constant": lambda _, patch: patch.setattr(plain, "_CROWD_RADII", (1.0, 2.00001)),
    "table": lambda module, _: module.scales.mul_(1.00001),
    "number": lambda module, _: setattr(module, "present", module.columns[5]),
    "method": lambda module, _: setattr(module, "_own", lambda own: plain.RelativeFeatures._own(module, own * 0)),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_change_gives_exactly_pytorchs_results(edit, monkeypatch):
    fused, reference, inputs = both()
    outputs(fused, *inputs)
    for module in fused, reference:
        EDITS[edit](module, monkeypatch)

    assert_close(outputs(fused, *inputs), outputs(reference, *inputs), rtol=0, atol=0)


def test_a_difference_that_only_results_show_is_found(monkeypatch):
    fused, reference, inputs = both()
    sqrt = torch.Tensor.sqrt
    monkeypatch.setattr(torch.Tensor, "sqrt", lambda values: 1.1 * sqrt(values))

    assert_close(outputs(fused, *inputs), outputs(reference, *inputs), rtol=0, atol=0)
