import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from hmp_pl.modules.adam import Adam, clip_gradients


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_clipping_and_steps_equal_torchs(dtype):
    torch.manual_seed(0)
    ours = nn.ModuleList([nn.Linear(7, 5), nn.Linear(5, 1), nn.Linear(2, 2)]).to(dtype)
    theirs = copy.deepcopy(ours)
    optimizer, reference = Adam(ours.parameters(), 0.01), torch.optim.Adam(theirs.parameters(), 0.01)
    norms = []
    for step in range(20):
        inputs = torch.randn(3, 7, dtype=dtype) * step / 4
        for layers in (ours, theirs):
            layers.zero_grad()
            layers[1](layers[0](inputs)).square().mean().backward()  # the third layer gets no gradient

        norms.append(clip_gradients(list(ours.parameters()), 1.0))
        optimizer.step()

        assert norms[-1] == pytest.approx(float(nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)), rel=1e-4)
        reference.step()
    assert min(norms) < 1 < max(norms)
    assert_close(ours.state_dict(), theirs.state_dict())
    assert_close(optimizer.state_dict()["state"], reference.state_dict()["state"])


def test_moments_of_the_wrong_size_are_refused():
    weights = nn.Parameter(torch.zeros(9))
    weights.grad, optimizer = torch.ones(9), Adam([weights], 0.01)
    optimizer.step()
    optimizer.state[weights]["exp_avg"] = torch.zeros(2)

    with pytest.raises(ValueError, match="expected 9"):
        optimizer.step()
