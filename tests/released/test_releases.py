"""Files that releases wrote. Only the command line and `hmp_pl.api` touch them, so that the internals may change."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from hmp_pl.api import evaluate
from tests.helpers import HMP_PL, run

HERE = Path(__file__).parent
_RIVALS = ["pool/size", "rival/main_exploiter/env_steps", "rival/main_exploiter/resets"]
# For each run, the metrics that show what it keeps besides its weights. Each would fall back if that were lost.
KEPT = {
    "95a42d9/league": ["league/size"],
    "95a42d9/self_play": ["pool/size"],
    "95a42d9/learners": [],
    "95a42d9/realm": [],
    "95a42d9/simple_spread": [],
    "6cfcb57/league": ["league/size"],
    "6cfcb57/rivals": _RIVALS,
    "6cfcb57/qmix": ["buffer/env_steps"],
    "6cfcb57/curriculum": ["league/size"],
    "f57a240/league": ["league/size"],
    "f57a240/rivals": _RIVALS,
    "f57a240/qmix": ["buffer/env_steps"],
    "f57a240/curriculum": ["league/size"],
    "f57a240/carrier": ["league/size"],
    "f57a240/flag": [],
}
REPLAYS = [f"{release}/{kind}_replay.json" for release in ("95a42d9", "f57a240") for kind in ("battle", "realm")]


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Moves into a copy of a release's folder, so that no bug can change the originals, and returns the name in it."""

    def enter(path):
        release, _, name = path.partition("/")
        monkeypatch.chdir(shutil.copytree(HERE / release, tmp_path / release))
        return name

    return enter


def hmp_pl(*arguments):
    done = run([*HMP_PL, *arguments], Path.cwd())
    assert done.returncode == 0, done.stderr
    return done.stdout


def read(path):
    return json.loads(Path(path).read_bytes())


def rows(name):
    return [json.loads(line) for line in Path(name, "metrics.jsonl").read_bytes().splitlines()]


def lost(old, new, path=""):
    """The paths at which `new` lacks or contradicts something in `old`. It may have further keys."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        return [found for key in old for found in lost(old[key], new.get(key, ...), f"{path}/{key}")]
    return [] if new == (pytest.approx(old, rel=1e-5) if isinstance(old, float) else old) else [path]


@pytest.mark.parametrize("path", [*KEPT, "95a42d9/league@1"])
def test_a_player_scores_what_it_did(enter, path):
    player = enter(path)
    expected = read(f"scores/{player}.json")
    if player == "simple_spread":  # one team, whose wins and draws mean nothing
        expected = {key: value for key, value in expected.items() if "_rate" not in key}
    found = evaluate(player, episodes=16)
    if player == "carrier":  # a berth's sine is rounded otherwise, which decides the ties between docked drones
        low, high = expected.pop("mean_return_interval")
        assert low < found["mean_return"] < high
        assert found["mean_length"] == pytest.approx(expected.pop("mean_length"), rel=0.1)
        del expected["mean_return"]

    assert lost(expected, found) == []


@pytest.mark.parametrize("path", KEPT)
def test_a_run_resumes_with_all_that_it_had(enter, path):
    name = enter(path)
    before, run_id = rows(name), read(f"{name}/run.json")["run_id"]
    last, steps = before[-1], before[0]["env_steps"]

    hmp_pl("train", f"resume={name}", f"max_updates={last['update'] + 2}")

    *earlier, first, second = rows(name)
    assert earlier == before
    assert [first["env_steps"], second["env_steps"]] == [last["env_steps"] + steps, last["env_steps"] + 2 * steps]
    assert first["wall_s"] > last["wall_s"]
    assert read(f"{name}/run.json")["run_id"] == run_id
    # Two updates are too few for a new battle to reach its time limit, but enough for those under way.
    assert second["episodes"] > last["episodes"]
    for key in KEPT[path]:
        assert first[key] >= last[key] > 0, key
    if path.startswith("f57a240"):  # these were played before any further learning, so they end as they did then
        expected = read(f"resumed/{name}.json")
        keys = ["episodes", "train/episode_length"]
        keys += [] if name == "rivals" else ["train/return"]  # of which some worlds now belong to further learners
        assert lost({key: expected[key] for key in keys}, first) == []
    if path == "95a42d9/self_play":
        assert (last["pool/size"], second["pool/size"]) == (3, 4)
    if path == "95a42d9/league":
        newest = "league/checkpoints/last.ckpt"
        members = json.loads(hmp_pl("matrix", newest, "--episodes=1", "--json"))["members"]
        assert lost([{"id": 1, "env_steps": 128}, {"id": 3, "env_steps": 384, "score": 0.75}], members[:2]) == []
        scores = evaluate(f"{newest}@1", episodes=16)
        assert scores["mean_return"] == pytest.approx(read("scores/league@1.json")["mean_return"])


@pytest.mark.parametrize("path", REPLAYS)
def test_a_replay_is_read_whole_and_shown(visit, enter, path):
    name = enter(path)
    for output in ("again.json", "again.html"):
        hmp_pl("replay", name, "-o", output)

    replay = read(name)
    del replay["format_version"]
    assert lost(replay, read("again.json")) == []
    page = visit(Path("again.html").absolute().as_uri())
    page.locator("#scrub").fill(str(replay["num_steps"]))
    assert page.inner_text("#title") == replay["title"]
    assert page.inner_text("#clock").endswith("{0} / {0}".format(replay["num_steps"]))


def test_an_episodes_file_keeps_its_arrays_and_their_content(enter):
    name = enter("f57a240/episodes.npz")

    evaluate("league", episodes=2, save_episodes="again.npz")

    with np.load(name, allow_pickle=False) as old, np.load("again.npz", allow_pickle=False) as new:
        about = json.loads(old["about"].item())
        del about["task"]  # its settings follow the schema, which may change
        assert lost(about, json.loads(new["about"].item())) == []
        for key in set(old) - {"about"}:
            assert (new[key].dtype, new[key].shape) == (old[key].dtype, old[key].shape), key
            if old[key].dtype.kind == "f":
                np.testing.assert_allclose(new[key], old[key], rtol=1e-5, atol=1e-5, err_msg=key)
            else:
                np.testing.assert_array_equal(new[key], old[key], err_msg=key)


def test_a_report_keeps_its_fields_and_figures(enter):
    expected = read(enter("95a42d9/report.json"))

    report = json.loads(hmp_pl("report", "league", "self_play", "learners", "--json"))

    for group in expected["groups"]:  # these two follow the defaults, which may change
        del group["label"], group["settings"]
    assert lost(expected, report) == []


def test_an_exchange_still_matches_the_simulator(enter):
    Path("exchange.jsonl").write_bytes(gzip.decompress(Path(enter("95a42d9/exchange.jsonl.gz")).read_bytes()))

    drift = json.loads(hmp_pl("compare", "--from", "exchange.jsonl", "--json"))

    assert lost(read("scores/exchange.json"), drift) == []
