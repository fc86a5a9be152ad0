"""Loads the vectors that the original Unreal-MAP code produced."""

import json
import os
from pathlib import Path

import numpy as np

FOLDER = Path(os.environ.get("HMP_PL_REFERENCE_DIR") or Path(__file__).parent / "data")


def load_json(name):
    return json.loads((FOLDER / name).read_text(encoding="utf-8"))


def load_arrays(name):
    with np.load(FOLDER / name, allow_pickle=False) as archive:
        return dict(archive)
