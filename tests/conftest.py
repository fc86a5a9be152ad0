import os

import pytest
import torch

# Set before anything imports wandb, and inherited by every subprocess.
os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")
os.environ.pop("WANDB_API_KEY", None)
torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def _private_wandb_folders(tmp_path_factory):
    for name in ("DATA", "CACHE", "CONFIG"):
        os.environ[f"WANDB_{name}_DIR"] = str(tmp_path_factory.mktemp(f"wandb_{name.lower()}"))
