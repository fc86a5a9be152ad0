"""`hmp-pl compare`"""

import json
import tempfile

import pytest

from hmp_pl.commands.compare import run
from hmp_pl.envs.uhmap.unreal import exchange
from hmp_pl.errors import UserError
from tests.envs.uhmap.unreal.servers import SERVER, ThreadServer, script
from tests.envs.uhmap.unreal.test_client import edited, hang_up


@pytest.fixture
def compare(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))  # a failed server's log is kept

    def result(*arguments):
        capsys.readouterr()
        run([*map(str, arguments), "--json"])
        return json.loads(capsys.readouterr().out)

    return result


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    file = tmp_path_factory.mktemp("exchange") / "server.jsonl"
    with ThreadServer() as server:
        run(["--address", server.address, "--episodes", "1", "--save", str(file)])
    return file


def test_a_faithful_server_matches_whatever_its_dice_and_though_it_fails_once(compare):
    with ThreadServer({9: hang_up}, seed=99) as server:
        result = compare("--address", server.address, "--episodes", 2)

    assert result["matches"]
    assert result["position_drift"]["max"] == result["hp_drift"]["max"] == 0
    assert result["mean_damage"]["server"] == result["mean_damage"]["native"] > 1000
    assert len(result["episodes"]) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"gravity": 900},
        {"acceleration": 2000},
        {"beam_hits": 27},
        {"missile_mass": 20},
        {"support_helps_itself": True},
        {"marker_is_first_object": False},
        {"step_seconds": 0.55},
    ],
    ids=str,
)
def test_a_changed_constant_is_detected(change, compare):
    with ThreadServer(**change) as server:
        assert not compare("--address", server.address, "--episodes", 1)["matches"]


def test_the_drift_is_measured_in_centimetres(compare):
    def move(document):
        place = document["dataArr"][0]["agentLocation"]
        place["x"], place["y"] = place["x"] + 30, place["y"] + 40

    with ThreadServer({2: edited(move)}) as server:
        result = compare("--address", server.address, "--episodes", 1)

    assert result["episodes"][0]["first_drift_step"] == 2
    assert result["by_step"][2]["position_drift"] == pytest.approx({"mean": 50 / 20, "max": 50}, abs=1e-3)


def test_a_launched_server_is_saved_and_its_constant_found_from_the_file(compare, tmp_path, capsys):
    changed, file = script(tmp_path / "s.sh", f"exec '{SERVER}' \"$@\" -Assume=gravity=500"), tmp_path / "e.jsonl"

    live = compare("--executable", changed, "--episodes", 1, "--save", file)

    assert compare("--from", file) == live
    assert compare("--from", file, "--assume", "gravity=500")["matches"]
    run(["--from", str(file)])
    assert capsys.readouterr().out.endswith("They differ, first at step 1.\n")


def test_a_file_that_an_editor_saved_again(saved, compare, tmp_path):
    (tmp_path / "e.jsonl").write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b" \r\n\r\n"))

    assert compare("--from", tmp_path / "e.jsonl") == compare("--from", saved)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: [], "holds no messages"),
        (lambda lines: lines[1:], "line 1 of"),
        (lambda lines: [*lines[:3], lines[3][:50]], "line 4 of"),
        (lambda lines: lines[:5], "episode 0 .* does not end"),
        (lambda lines: [lines[0], *lines[2:]], "episode 0 .* cannot be compared"),
        (lambda lines: [line.replace("agentHp", "hp") for line in lines], "lacks 'agentHp'"),
        (lambda lines: [lines[0].replace('"version": 1', '"version": 2')], "newer than"),
    ],
)
def test_bad_files(damage, message, saved, tmp_path):
    (tmp_path / "e.jsonl").write_text("\n".join(damage(saved.read_text().splitlines())))

    with pytest.raises(UserError, match=message):
        run(["--from", str(tmp_path / "e.jsonl")])


def test_the_size_limit(saved, monkeypatch):
    monkeypatch.setattr(exchange, "MAX_EXCHANGE_BYTES", 1000)

    with pytest.raises(UserError, match="over the limit"):
        run(["--from", str(saved)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--from", "absent.jsonl"], "not a file"),
        (["--from", "absent.jsonl", "--seed", "0"], "--seed is for a live server"),
        (["--executable", "absent"], "no file"),
        (["--address", "21051"], "host:port"),
        (["--executable", SERVER, "--episodes", "0"], "between 1 and"),
        (["--executable", SERVER, "--env", "uhmap_hug"], "did you mean 'uhmap_huge'"),
        (["--executable", SERVER, "--save", "e.txt"], r"\.jsonl"),
        (["--executable", SERVER, "--assume", "gravity=-1"], "gravity"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(UserError, match=message):
        run(arguments)
