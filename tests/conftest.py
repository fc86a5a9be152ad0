import functools
import os
import sys

import pytest

from hmp_pl.checkouts import require_own
from hmp_pl.machine import importing_quickly
from tests import quick  # noqa: F401 - for its effect

require_own(__file__)

# Set before anything imports wandb or torch, and inherited by every subprocess.
os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", OMP_NUM_THREADS="1", GOMP_SPINCOUNT="1000")
os.environ.pop("WANDB_API_KEY", None)


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    for name in ("DATA", "CACHE", "CONFIG"):
        os.environ[f"WANDB_{name}_DIR"] = str(tmp_path_factory.mktemp(f"wandb_{name.lower()}"))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with importing_quickly():
        return (yield)


@functools.cache
def _first_objection(guard):
    return guard._edit()  # which reads three binaries


@pytest.fixture(autouse=True)
def _the_simulators_paths_agree():
    """A disagreement lasts for the process and changes no result, so it would pass unseen, or fail a later test."""
    yield
    guard = sys.modules.get("hmp_pl.envs.uhmap.native.fast.guard")
    if guard and (objection := guard._objection) != _first_objection(guard):
        guard._objection = _first_objection(guard)
        pytest.fail(objection)
