"""Files that a release wrote. Only the command line and `hmp_pl.api` touch them, so that the internals may change."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from hmp_pl.api import evaluate
from tests.released.helpers import hmp_pl, lost, rows

RELEASED = Path(__file__).with_name("95a42d9")
RUNS = ("league", "self_play", "learners", "realm", "simple_spread")


@pytest.fixture
def folder(tmp_path):
    """A copy, so that no bug can change the originals."""
    return shutil.copytree(RELEASED, tmp_path / "released")


def released(name):
    return json.loads((RELEASED / name).read_bytes())


@pytest.mark.parametrize("player", [*RUNS, "league@1"])
def test_a_player_scores_what_it_did(folder, monkeypatch, player):
    monkeypatch.chdir(folder)
    expected = released(f"scores/{player}.json")
    if player == "simple_spread":  # one team, whose wins and draws mean nothing
        expected = {key: value for key, value in expected.items() if "_rate" not in key}

    assert lost(expected, evaluate(player, episodes=16)) == []


@pytest.mark.parametrize("name", RUNS)
def test_a_run_resumes_with_all_that_it_had(folder, name):
    before = rows(RELEASED / name)
    last = before[-1]

    hmp_pl(folder, "train", f"resume={name}", f"max_updates={last['update'] + 2}")

    after = rows(folder / name)
    assert after[: len(before)] == before
    assert [row["env_steps"] for row in after[len(before) :]] == [last["env_steps"] + 64, last["env_steps"] + 128]
    assert after[-1]["wall_s"] > last["wall_s"]
    assert json.loads((folder / name / "run.json").read_bytes())["run_id"] == released(f"{name}/run.json")["run_id"]
    if name in ("league", "self_play", "learners"):
        # Two updates are too few for a new episode to reach its time limit, but enough for those under way.
        assert after[-1]["episodes"] >= last["episodes"] + 4
    if name == "self_play":
        assert (last["pool/size"], after[-1]["pool/size"]) == (3, 4)
    if name == "league":
        newest = "league/checkpoints/last.ckpt"
        members = json.loads(hmp_pl(folder, "matrix", newest, "--episodes=1", "--json"))["members"]
        assert lost([{"id": 1, "env_steps": 128}, {"id": 3, "env_steps": 384, "score": 0.75}], members[:2]) == []
        scores = evaluate(f"{folder / newest}@1", episodes=16)
        assert scores["mean_return"] == pytest.approx(released("scores/league@1.json")["mean_return"])


@pytest.mark.parametrize("name", ["battle_replay.json", "realm_replay.json"])
def test_a_replay_is_read_whole_and_shown(visit, folder, name):
    for output in ("again.json", "again.html"):
        hmp_pl(folder, "replay", name, "-o", output)

    replay = released(name)
    del replay["format_version"]
    assert lost(replay, json.loads((folder / "again.json").read_bytes())) == []
    page = visit((folder / "again.html").as_uri())
    page.locator("#scrub").fill(str(replay["num_steps"]))
    assert page.inner_text("#title") == replay["title"]
    assert page.inner_text("#clock").endswith("{0} / {0}".format(replay["num_steps"]))


def test_a_report_keeps_its_fields_and_figures(folder):
    report = json.loads(hmp_pl(folder, "report", "league", "self_play", "learners", "--json"))

    expected = released("report.json")
    for group in expected["groups"]:  # these two follow the defaults, which may change
        del group["label"], group["settings"]
    assert lost(expected, report) == []


def test_an_exchange_still_matches_the_simulator(folder):
    (folder / "exchange.jsonl").write_bytes(gzip.decompress((folder / "exchange.jsonl.gz").read_bytes()))

    drift = json.loads(hmp_pl(folder, "compare", "--from", "exchange.jsonl", "--json"))

    assert lost(released("scores/exchange.json"), drift) == []
