"""The kernel for Muon's orthogonalisation, against the PyTorch code that it stands in for."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from hmp_pl.cpu import fast_paths
from hmp_pl.modules import newton_schulz, newton_schulz_kernel
from hmp_pl.modules.networks.relative.kernels import _call

SHAPES = (64, 128), (128, 64), (29, 64), (32, 21), (17, 17), (64, 128)


@pytest.fixture(autouse=True)
def _fresh_start(monkeypatch):
    fast_paths.forget()
    monkeypatch.setattr(newton_schulz_kernel, "GUARD", replace(newton_schulz_kernel.GUARD, calls=0, refusal=None))


def matrices():
    generator = torch.Generator().manual_seed(0)
    drawn = [1e-3 * torch.randn(shape, generator=generator) for shape in SHAPES]
    return [*drawn, drawn[0].T, torch.zeros(16, 20), drawn[0][:, :1] * drawn[0][:1]]


def test_the_kernel_was_written_from_the_present_code():
    assert newton_schulz_kernel.DEFINITION.change() is None, "make the kernel follow the edit, then update the digest"


@pytest.mark.parametrize("variant", _call.VARIANTS)
def test_results_equal_pytorchs_and_threads_change_no_bit(variant, monkeypatch):
    monkeypatch.setattr(_call, "VARIANTS", (variant,))
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    found = newton_schulz.orthogonalise_each(matrices())
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)

    assert_close(found, newton_schulz.by_shape(matrices()), rtol=0, atol=1e-4)
    assert_close(newton_schulz.orthogonalise_each(matrices()), found, rtol=0, atol=0)
    assert fast_paths.in_use()["optimizer"].is_fast


def test_a_patch_takes_effect_at_once(monkeypatch):
    newton_schulz.orthogonalise_each(matrices())
    monkeypatch.setattr(newton_schulz, "orthogonalise", torch.sign)

    assert_close(newton_schulz.orthogonalise_each(matrices()), list(map(torch.sign, matrices())))


def test_a_kernel_that_disagrees_is_dropped(monkeypatch):
    sound = _call.orthogonalise
    monkeypatch.setattr(_call, "orthogonalise", lambda *given: [1.02 * one for one in sound(*given)])

    assert_close(newton_schulz.orthogonalise_each(matrices()), newton_schulz.by_shape(matrices()), rtol=0, atol=0)
