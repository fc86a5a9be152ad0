"""The compiled helpers that stand in for a line of numpy."""

import numpy as np
import pytest

from hmp_pl import streams
from hmp_pl.cpu._rows import distinct_rows


def test_the_streams_are_splitmix64():
    assert streams.fold(1234567, [0, 1]).tolist() == [6457827717110365317, 3203168211198807973]
    assert streams.uniform(np.uint64([1234567]), 2)[0, 1] == (3203168211198807973 >> 11) / 2**53


@pytest.mark.parametrize("shapes", [((), (3,)), ((3,), ()), ((1,), (3,)), ((2, 1), (3,)), ((3,), (1, 1)), ((0,), ())])
def test_keys_and_counters_broadcast(shapes):
    keys, counters = (np.random.default_rng(0).integers(2**63, size=shape) for shape in shapes)
    pairs = np.broadcast(keys, counters)

    folded = streams.fold(keys, counters)

    assert folded.shape == pairs.shape
    assert folded.ravel().tolist() == [streams.fold(int(key), int(counter)).item() for key, counter in pairs]


@pytest.mark.parametrize("length", [0, 1, 300])
def test_distinct_rows_come_in_order(length):
    rows = np.random.default_rng(0).integers(4, size=(length, 3)).astype(np.float32)

    first, places = distinct_rows(rows)

    assert first.tolist() == sorted(np.unique(rows, axis=0, return_index=True)[1])
    assert np.array_equal(rows[first][places], rows)
