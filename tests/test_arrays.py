"""The compiled helpers that stand in for a line of numpy."""

import numpy as np
import pytest

from hmp_pl import streams
from hmp_pl.cpu._rows import copy_rows, distinct_rows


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


@pytest.mark.parametrize("threads", [1, 3])
def test_rows_are_copied_as_numpy_would(threads):
    rng = np.random.default_rng(0)
    sources = [rng.random((500, 2, 200))[:, ::-1], rng.random(500) < 0.5, np.zeros((500, 0))]
    there, back = rng.permutation(500)[:400], rng.permutation(500)[:400]
    for rows in {}, {"source_rows": there, "target_rows": back}:
        found, expected = ([np.zeros_like(one, order="C") for one in sources] for _ in range(2))
        for source, target in zip(sources, expected, strict=True):
            target[rows.get("target_rows", ...)] = source[rows.get("source_rows", ...)]

        copy_rows(sources, found, threads=threads, **rows)

        assert all(map(np.array_equal, found, expected))


def test_rows_that_do_not_fit_are_refused():
    array = np.zeros((3, 2))
    with pytest.raises(IndexError, match="row 3"):
        copy_rows([array], [array[:1].copy()], source_rows=np.array([3]))
    for target in np.zeros((2, 2)), np.zeros((3, 1)):
        with pytest.raises(ValueError, match="rows"):
            copy_rows([array], [target])


@pytest.mark.parametrize("length", [0, 1, 300])
def test_distinct_rows_come_in_order(length):
    rows = np.random.default_rng(0).integers(4, size=(length, 3)).astype(np.float32)

    first, places = distinct_rows(rows)

    assert first.tolist() == sorted(np.unique(rows, axis=0, return_index=True)[1])
    assert np.array_equal(rows[first][places], rows)
