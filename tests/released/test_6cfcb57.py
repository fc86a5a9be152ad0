"""Runs with checkpoints of version 2. Only the command line and `hmp_pl.api` touch them."""

import json
import shutil
from pathlib import Path

import pytest

from hmp_pl.api import evaluate
from tests.released.helpers import hmp_pl, lost, rows

RELEASED = Path(__file__).with_name("6cfcb57")
# The metrics that show what a run keeps besides its weights. Each would fall back if that were lost.
KEPT = {
    "league": ["league/size"],
    "rivals": ["pool/size", "rival/main_exploiter/env_steps", "rival/main_exploiter/resets"],
    "qmix": ["buffer/env_steps"],
    "curriculum": ["league/size"],
}


@pytest.mark.parametrize("name", KEPT)
def test_a_player_scores_what_it_did(tmp_path, monkeypatch, name):
    shutil.copytree(RELEASED / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)

    assert lost(json.loads((RELEASED / "scores" / f"{name}.json").read_bytes()), evaluate(name, episodes=16)) == []


@pytest.mark.parametrize("name", KEPT)
def test_a_run_resumes_with_all_that_it_had(tmp_path, name):
    before = rows(shutil.copytree(RELEASED / name, tmp_path / name))

    hmp_pl(tmp_path, "train", f"resume={name}", "max_updates=9")

    after = rows(tmp_path / name)
    assert after[:7] == before
    assert [row["update"] for row in after[7:]] == [8, 9]
    assert after[-1]["episodes"] > before[-1]["episodes"]  # too soon for any but those under way to end
    for key in KEPT[name]:
        assert after[7][key] >= before[-1][key] > 0, key
