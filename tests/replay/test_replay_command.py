import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from hmp_pl.commands.evaluate import evaluate
from hmp_pl.commands.replay import run
from hmp_pl.errors import UserError
from hmp_pl.replay.battle.gif import HEIGHT, MAX_PICTURES, TEAM_COLOURS, WIDTH, picture_times
from hmp_pl.replay.reading import read_replay
from tests.replay.samples import grid_replay, grid_world


@pytest.mark.parametrize("scripted", [True, False])
def test_an_episode_is_the_row_that_eval_gives_it(league_run, tmp_path, capsys, scripted):
    player = "lined_attack" if scripted else str(league_run)
    evaluate(player, episodes=4, seed=7, side=1, sample=True, csv_file=tmp_path / "rows.csv")
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))

    for row in rows[1:]:
        flags = ["--seed=7", "--side=1", "--sample", "--episode", row["episode"], "--json"]
        run([player, "-o", str(tmp_path / "replay.json"), *flags])
        summary = json.loads(capsys.readouterr().out)
        assert summary["length"] == int(row["length"])
        assert summary["returns"][1] == pytest.approx(float(row["return"]))
        assert (summary["result"]["winners"] == [1]) == (row["result"] == "win")
    assert len({row["return"] for row in rows}) > 1


def recorded(folder, *arguments):
    run([*map(str, arguments), "-o", str(folder / "replay.json")])
    return read_replay(folder / "replay.json")


def test_the_teams_of_a_mirror_match_are_told_apart(tmp_path):
    teams = recorded(tmp_path, "lined_attack").teams
    assert [team.name for team in teams] == ["lined_attack (team 0)", "lined_attack (team 1)"]


@pytest.mark.parametrize(
    ("player", "name"), [("3", "algos/3"), ("3@1", "algos/3@1"), ("3/checkpoints/last.ckpt", "algos/3/last.ckpt")]
)
def test_a_numbered_run_is_named_with_its_sweep(league_run, tmp_path, player, name):
    shutil.copytree(league_run, tmp_path / "algos/3")
    assert recorded(tmp_path, tmp_path / "algos" / player).title == f"{name} against lined_attack"


def test_the_caption_says_how_an_opposing_network_played(league_run, tmp_path):
    replay = recorded(tmp_path, "idle", "--opponent", league_run / "checkpoints/last.ckpt", "--sample")
    assert replay.caption == "uhmap_adversial · sampled actions · native backend · seed 0 · episode 0 · update 2"


def test_saved_data_gives_the_same_page_as_recording_does(tmp_path):
    data, direct, redrawn = (tmp_path / name for name in ("a.json", "a.html", "b.html"))
    run(["seq_fire", "-o", str(data)])
    run(["seq_fire", "-o", str(direct)])
    data.write_bytes(b"\xef\xbb\xbf" + json.dumps(json.loads(data.read_text()), indent="\t").encode() + b"\r\n")
    run([str(data), "-o", str(redrawn)])
    assert redrawn.read_bytes() == direct.read_bytes()


def test_a_gif_shows_the_teams_that_are_alive(tmp_path):
    def teams_on_the_field(picture):
        gif.seek(picture)
        field = np.asarray(gif.convert("RGB"))[60:-50]
        return [team for team, colour in enumerate(TEAM_COLOURS[:3]) if (field == colour).all(axis=2).sum() > 150]

    (tmp_path / "grid.json").write_text(json.dumps(grid_world()))
    run([str(tmp_path / "grid.json"), "-o", str(tmp_path / "grid.gif")])
    with Image.open(tmp_path / "grid.gif") as gif:
        assert gif.size == (WIDTH, HEIGHT)
        assert teams_on_the_field(0) == [0, 1]
        assert teams_on_the_field(gif.n_frames - 1) == [0, 2]


def test_a_gif_hurries_after_the_last_death_and_has_a_bounded_length():
    def lasting(num_steps):
        teams = [team | dict.fromkeys(["returns", "gauge"], [0] * (num_steps + 1)) for team in grid_world()["teams"]]
        return picture_times(grid_replay(num_steps=num_steps, teams=teams))

    times = lasting(100)
    assert (times[0], times[-1]) == (0, 100)
    assert times[-1] - times[-2] == pytest.approx(8 * times[1])
    assert len(lasting(5000)) == MAX_PICTURES


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("idle -o out.mp4", "should end in .html or .gif or .json"),
        ("nobody -o out.html", "neither a run folder"),
        ("idle -o out.html --episode=-1", "--episode should be between 0 and"),
        ("idle -o out.html --teammate drone=1", "has no league"),
        ("RUN -o out.html --teammate drone", "should be TYPE=ID"),
        ("RUN -o out.html --teammate drones=1", "did you mean 'drone'"),
        ("RUN -o out.html --teammate drone=99", "no league member 99"),
        ("RUN -o out.html --teammate drone=1 --teammate drone=1", "twice"),
        ("missing.json -o out.html", "is not a file"),
        ("saved.json -o out.html --seed 3", "--seed cannot change it"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(league_run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=message):
        run([str(league_run) if word == "RUN" else word for word in arguments.split()])
    assert list(tmp_path.iterdir()) == []


def with_object(**changes):
    return json.dumps(grid_world() | {"objects": [{"kind": 0, "x": [0], "y": [0], "z": [0]} | changes]})


def with_obstacle(**changes):
    obstacle = {"kind": 0, "x": [0], "y": [0], "radius": [1], "height": [1]} | changes
    return json.dumps(grid_world() | {"obstacle_kinds": [{"name": "rock", "blocks": []}], "obstacles": [obstacle]})


def with_first_team(**changes):
    world = grid_world()
    world["teams"][0] |= changes
    return json.dumps(world)


def with_first_unit(**changes):
    world = grid_world()
    world["units"][0] |= changes
    return json.dumps(world)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param(json.dumps(grid_world())[:200], "truncated or not JSON", id="truncated"),
        pytest.param('{"format_version": 1, "run_id": "a"}', "is not a replay", id="another file"),
        pytest.param("[]", "is not a replay", id="a list"),
        pytest.param(json.dumps(grid_world() | {"format_version": 2}), "version 2.*upgrade", id="newer"),
        pytest.param(with_first_unit(team=3), "no team 3", id="team"),
        pytest.param(with_first_unit(sees=[[7]]), "no unit 7", id="seen unit"),
        pytest.param(with_first_unit(status=[0]), "no status 0", id="status"),
        pytest.param(with_first_unit(hp=[]), "differ in length", id="a maximum but no hit points"),
        pytest.param(with_object(holder=[-1, 3]), "no unit 3", id="holder"),
        pytest.param(with_object(z=[]), "differ in length", id="short list of an object"),
        pytest.param(with_obstacle(kind=1), "no kind of obstacle 1", id="kind of obstacle"),
        pytest.param(with_obstacle(radius=[-1]), r"obstacles\.0\.radius\.0", id="negative size"),
        pytest.param(with_obstacle(x=[0] * 6), "obstacle outlasts", id="long track"),
        pytest.param(with_first_unit(sees_obstacles=[[0]]), "no obstacle 0", id="seen obstacle"),
        pytest.param(with_first_unit(jumps=[1.2, 1.7]), "jumps of 'ant'", id="two jumps in a step"),
        pytest.param(with_first_team(is_neutral=True), "after the teams", id="neutral units first"),
        pytest.param(
            json.dumps(grid_world() | {"statuses": [{"name": "a", "colour": "url(a)"}]}), "colour", id="colour"
        ),
        pytest.param(with_first_unit(y=[1]), "differ in length", id="short list"),
        pytest.param(with_first_unit(born=1), "outlasts", id="too long"),
        pytest.param(with_first_unit(death=1), "end with its death", id="walks when dead"),
        pytest.param(with_first_unit(x=["far"]), r"units\.0\.x\.0", id="text for a number"),
        pytest.param(with_first_unit(x=[1e300] * 5), r"units\.0\.x\.0", id="huge number"),
    ],
)
def test_a_bad_file_is_refused_with_the_reason(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(UserError, match=message):
        read_replay(tmp_path / "bad.json")


def test_unknown_keys_are_ignored_and_the_size_is_limited(tmp_path, monkeypatch):
    path = tmp_path / "grid.json"
    path.write_text(json.dumps(grid_world() | {"terrain": [[0, 1]]}))
    assert read_replay(path) == grid_replay()
    monkeypatch.setattr("hmp_pl.replay.reading.MAX_BYTES", 100)
    with pytest.raises(UserError, match="over the limit"):
        read_replay(path)


def test_it_takes_the_task_overrides_that_eval_takes(league_run, tmp_path):
    overrides = ["env.max_steps=50", "env.units.laser.damage=100"]
    scores = evaluate(league_run, overrides=overrides, episodes=1)

    replay = recorded(tmp_path, league_run, overrides[0], "--seed=0", overrides[1])

    assert (replay.num_steps, replay.teams[0].returns[-1]) == pytest.approx(
        (scores["mean_length"], scores["mean_return"])
    )
    assert scores["mean_return"] != evaluate(league_run, episodes=1)["mean_return"]
    assert replay.caption.endswith(" · ".join(overrides))
    with pytest.raises(UserError, match=r"already recorded, so env\.max_steps=50 cannot"):
        recorded(tmp_path, tmp_path / "replay.json", overrides[0])


def test_overrides_need_no_player_and_may_name_a_task_of_ones_own(tmp_path):
    (tmp_path / "env").mkdir()
    (tmp_path / "env" / "mine.yaml").write_text("defaults: [uhmap_adversial, _self_]\nmax_steps: 3")

    assert recorded(tmp_path, "env.max_steps=5").num_steps == 5
    assert recorded(tmp_path, "env=mine", "--config-dir", tmp_path).num_steps == 3
