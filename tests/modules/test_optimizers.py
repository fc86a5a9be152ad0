import copy
from functools import partial

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from hmp_pl.modules import newton_schulz
from hmp_pl.modules.optimizers import Adam, Muon, RMSprop, clip_gradients, make_optimizers
from tests.helpers import tiny_config


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("make", "make_reference"), [(Adam, torch.optim.Adam), (RMSprop, partial(torch.optim.RMSprop, eps=1e-5))]
)
def test_clipping_and_steps_equal_torchs(dtype, make, make_reference):
    torch.manual_seed(0)
    ours = nn.ModuleList([nn.Linear(7, 5), nn.Linear(5, 1), nn.Linear(2, 2)]).to(dtype)
    theirs = copy.deepcopy(ours)
    optimizer, reference = make(ours.parameters(), 0.01), make_reference(theirs.parameters(), 0.01)
    norms = []
    for step in range(20):
        inputs = torch.randn(3, 7, dtype=dtype) * step / 4
        for layers in (ours, theirs):
            layers.zero_grad()
            layers[1](layers[0](inputs)).square().mean().backward()  # the third layer gets no gradient

        norms.append(float(clip_gradients(list(ours.parameters()), torch.tensor(1.0))))
        optimizer.step()

        assert norms[-1] == pytest.approx(float(nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)), rel=1e-4)
        reference.step()
    assert min(norms) < 1 < max(norms)
    assert_close(ours.state_dict(), theirs.state_dict())
    for state, expected in zip(optimizer.state.values(), reference.state.values(), strict=True):
        assert_close(state, {name: expected[name] for name in state})


@pytest.mark.parametrize(
    "option", [{"weight_decay": 0.5}, {"amsgrad": True}, {"maximize": True}, {"eps": 0.1}], ids=str
)
def test_a_groups_options_and_step_hooks_take_effect(option):
    def stepped(make):
        weights, calls = nn.Parameter(torch.ones(3)), []
        optimizer = make([weights], 0.1)
        optimizer.param_groups[0].update(option)
        optimizer.register_step_post_hook(lambda *_: calls.append(1))
        for gradient in (5.0, 0.1, -1.0):
            weights.grad = torch.full((3,), gradient)
            optimizer.step()
        return weights, len(calls)

    assert_close(stepped(Adam), stepped(torch.optim.Adam))


@pytest.mark.parametrize("shape", [(16, 40), (40, 16)])
def test_muon_steps_as_torchs_does_up_to_its_rounding(shape):
    torch.manual_seed(0)
    ours, theirs = ([nn.Parameter(torch.zeros(shape)) for _ in range(2)] for _ in range(2))
    reference = torch.optim.Muon(theirs, 0.025, weight_decay=0, momentum=0.9, adjust_lr_fn="match_rms_adamw")
    optimizer = Muon(ours, 0.01, momentum=0.9, scale=0.5)
    for _ in range(3):
        for first, second in zip(ours, theirs, strict=True):
            first.grad = second.grad = torch.randn(shape)
        optimizer.step()
        reference.step()
    assert ours[0].abs().mean() > 5e-3
    assert_close(ours, theirs, atol=1e-3, rtol=0)


def test_matrices_in_one_padded_batch_are_orthogonalised_as_each_alone():
    torch.manual_seed(0)
    matrices = [torch.randn(shape) for shape in [(16, 40), (48, 20), (24, 24)]]
    assert_close(newton_schulz.in_one_batch(matrices), newton_schulz.by_shape(matrices), atol=1e-4, rtol=0)


def test_muon_leaves_biases_and_thin_matrices_to_adam():
    wide, thin = nn.Linear(16, 16), nn.Linear(16, 15)
    adam, muon = make_optimizers([*wide.parameters(), *thin.parameters()], tiny_config().algo)
    assert (muon.param_groups[0]["params"], len(adam.param_groups[0]["params"])) == ([wide.weight], 3)
