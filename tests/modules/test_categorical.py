"""The kernel for log-probabilities and entropies, against the PyTorch code that it stands in for."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from hmp_pl.cpu import fast_paths
from hmp_pl.modules import _categorical, categorical, categorical_kernel
from hmp_pl.tensors import records


@pytest.fixture(autouse=True)
def _fresh_start(monkeypatch):
    fast_paths.forget()
    monkeypatch.setattr(categorical_kernel, "GUARD", replace(categorical_kernel.GUARD, calls=0, refusal=None))


def results(function, sizes=(19,), spread=3.0, count=700, *, twice=False):
    generator = torch.Generator().manual_seed(0)
    logits = (spread * torch.randn(count, sum(sizes), generator=generator)).requires_grad_()
    legal = torch.rand(logits.shape, generator=generator) < 0.6
    actions = torch.stack([torch.randint(size, (count,), generator=generator) for size in sizes], dim=1)
    legal.scatter_(1, actions + torch.tensor([0, *sizes[:-1]]).cumsum(0), True)
    output = torch.stack([torch.stack(part) for part in function(logits, legal, actions, sizes)])
    loss = (output * torch.randn(output.shape, generator=generator)).sum()
    if twice:
        loss = torch.autograd.grad(loss, logits, create_graph=True)[0].square().sum()
    return output.detach(), torch.autograd.grad(loss, logits)[0]


def test_the_kernel_was_written_from_the_present_code():
    assert categorical_kernel.DEFINITION.change() is None, "make the kernel follow the edit, then update the digest"


@pytest.mark.parametrize(
    "case",
    [{}, {"sizes": (3, 1, 6)}, {"spread": 0.0}, {"spread": 300.0}, {"count": 0}, {"twice": True}],
    ids=str,
)
def test_outputs_and_gradients_equal_pytorchs(case):
    found = results(categorical.log_probs_and_entropies, **case)

    assert_close(found, results(categorical.by_head, **case), rtol=1e-5, atol=1e-5)
    assert fast_paths.in_use()["log_probs"].is_fast


def test_threads_change_no_bit():
    alone = results(categorical.log_probs_and_entropies)
    torch.set_num_threads(3)
    try:
        assert_close(results(categorical.log_probs_and_entropies), alone, rtol=0, atol=0)
    finally:
        torch.set_num_threads(1)


@pytest.mark.parametrize("broken", [torch.nan, torch.inf])
def test_a_broken_logit_shows(broken):
    given = torch.tensor([[0.0, broken, 1.0]]), torch.ones(1, 3, dtype=torch.bool), torch.tensor([[0]]), [3]

    assert categorical.log_probs_and_entropies(*given)[0][0].isnan()
    assert fast_paths.in_use()["log_probs"].is_fast


def test_a_patch_takes_effect_at_once(monkeypatch):
    before, plain = results(categorical.log_probs_and_entropies), records.log_probs_by_head
    monkeypatch.setattr(records, "log_probs_by_head", lambda logits, *others: plain(logits / 2, *others))

    assert not torch.allclose(results(categorical.log_probs_and_entropies)[0], before[0])
    assert fast_paths.in_use()["log_probs"].detail.endswith("log_probs_by_head has been patched")


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_a_kernel_that_disagrees_is_dropped(direction, monkeypatch):
    def faulty(*arguments):
        sound(*arguments)
        arguments[-1][0] += 0.01

    sound = getattr(_categorical, direction)
    monkeypatch.setattr(_categorical, direction, faulty)

    assert_close(results(categorical.log_probs_and_entropies), results(categorical.by_head), rtol=0, atol=0)
