import subprocess
import sys

import pytest

from benchmarks.isolation import isolating_prefix
from tests.helpers import ROOT


def test_the_cases_on_a_real_cluster_pass(tmp_path):
    """They run in a process of their own, since Ray may be started only where it can reach no other host."""
    if (prefix := isolating_prefix()) is None:
        pytest.skip("no loopback-only network namespace can be made here")
    pytest_ = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "cases"]

    done = subprocess.run(
        [*prefix, *pytest_, "tests/scaling/on_ray.py"], cwd=ROOT, capture_output=True, text=True, timeout=900
    )

    assert done.returncode == 0, done.stdout + done.stderr
