import gc
import os

import pytest

from hmp_pl.machine import available_cores, importing_quickly


@pytest.mark.parametrize(
    ("quota", "cores"),
    [(None, 64), ("max 100000\n", 64), ("250000 100000\n", 2), ("50000 100000\n", 1), ("9900000 100000\n", 64)],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, quota, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    if quota:
        (tmp_path / "cpu.max").write_text(quota)
    assert available_cores(tmp_path / "cpu.max") == cores


def test_garbage_is_collected_again_after_a_failed_import():
    with pytest.raises(ImportError), importing_quickly():
        import no_such_module  # noqa: F401
    assert gc.isenabled()
