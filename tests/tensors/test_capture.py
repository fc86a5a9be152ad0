import inspect

import pytest
import torch
from torch import nn

from hmp_pl.cpu import fast_paths
from hmp_pl.tensors.capture import Capture
from hmp_pl.tensors.compiling import compiled
from tests.graphs import as_on_a_gpu


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.total, self.stride, self.number = torch.zeros(3), torch.ones(3), 1.0

    def by_tensor(self):
        return self.total + self.stride

    def by_number(self):
        return self.total + self.number  # here

    def by_mask(self):
        return self.total + self.stride[self.stride > 0].mean()  # here

    def by_branch(self):
        return self.total + (self.stride if self.stride[0] > 0 else 0)  # here


def count(method):
    """Adds 1, 1, 1, 2 and 2."""
    fast_paths.forget()
    counter, capture, add = Counter(), Capture("counting", torch.device("cpu")), compiled(method)
    for stride in (1.0, 1.0, 1.0, 2.0, 2.0):
        counter.number = stride
        counter.stride.fill_(stride)
        capture.run(lambda: counter.total.copy_(add(counter)))
    return counter.total.tolist(), fast_paths.in_use()["counting"]


def test_a_graph_follows_its_tensors():
    with as_on_a_gpu() as traces:
        totals, path = count(Counter.by_tensor)
    assert (totals, path.is_fast, traces.recordings, traces.replays) == ([7, 7, 7], True, 1, 4)


@pytest.mark.parametrize("method", [Counter.by_number, Counter.by_mask, Counter.by_branch])
def test_what_a_graph_cannot_follow_runs_eagerly_and_its_line_is_named(method):
    with as_on_a_gpu():
        totals, path = count(method)
    assert (totals, path.is_fast) == ([7, 7, 7], False)
    assert f"test_capture.py:{inspect.getsourcelines(method)[1] + 1} " in path.detail


def test_a_wait_outside_compiled_code_is_named_and_counts_once():
    fast_paths.forget()
    total = torch.zeros(())

    def add():
        total.add_(1)
        return float(total)

    with as_on_a_gpu():
        capture = Capture("counting", total.device)
        assert [capture.run(add) for _ in range(3)] == [1, 2, 3]
    assert f"test_capture.py:{inspect.getsourcelines(add)[1] + 2} " in fast_paths.in_use()["counting"].detail
