import importlib
import logging
import os
import shutil

import pytest

from hmp_pl.compiler.cache import cache_folder
from hmp_pl.system.checkouts import require_own
from hmp_pl.system.machine import importing_quickly
from tests import quick  # noqa: F401 - for its effect

require_own(__file__)

# Set before anything imports wandb or torch, and inherited by every subprocess.
os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", OMP_NUM_THREADS="1", GOMP_SPINCOUNT="1000")
os.environ.pop("WANDB_API_KEY", None)
os.environ["HMP_PL_CACHE_DIR"] = str(cache_folder())  # so that a test with a home of its own compiles nothing

# Pytest would listen to this logger, and torch then describes every tensor and graph that it traces.
logging.getLogger("torch.__trace").addHandler = lambda handler: None


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    for name in ("DATA", "CACHE", "CONFIG"):
        os.environ[f"WANDB_{name}_DIR"] = str(tmp_path_factory.mktemp(f"wandb_{name.lower()}"))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with importing_quickly():
        return (yield)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not shutil.which("nvidia-smi"):
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture
def mlp(monkeypatch):
    """Registers the example's network from a real module, since torch's tracer imports it by its name."""
    monkeypatch.setattr("hmp_pl.modules.networks._CUSTOM", {})
    example = importlib.import_module("examples.custom_network")
    example.register_model("mlp", example.MlpNet)
