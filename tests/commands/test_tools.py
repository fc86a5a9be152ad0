import csv
import importlib
import json
import pathlib

import pytest
import torch

from hmp_pl.commands import evaluate, matrix
from hmp_pl.commands.main import _COMMANDS
from hmp_pl.errors import UserError
from hmp_pl.evaluation.matrix import frontier_splits
from tests.helpers import HMP_PL, load, run, train


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return train(tmp_path_factory.mktemp("run"), "max_updates=4", "algo.learning_rate=0.03", "env.max_steps=40")


def printed(capsys, command, *arguments):
    capsys.readouterr()
    command.run([*map(str, arguments), "--json"])
    return json.loads(capsys.readouterr().out)


def test_the_console_script_evaluates_and_lists(folder, tmp_path):
    result = json.loads(run([*HMP_PL, "eval", folder, "--episodes", "5", "--json"], tmp_path).stdout)
    listed = json.loads(run([*HMP_PL, "list", "--json"], tmp_path, afresh=True).stdout)

    assert result == evaluate.evaluate(folder, episodes=5)
    assert (result["episodes"], result["opponent"], result["backend"]) == (5, "lined_attack", "native")
    assert set(listed["tasks"]) >= {"uhmap_adversial", "uhmap_huge", "uhmap_large_scale"}


def test_the_table_of_episodes_adds_up_to_the_summary(tmp_path, capsys):
    file = tmp_path / "new" / "episodes.csv"

    result = printed(capsys, evaluate, "lined_attack", "--side", 1, "--episodes", 40, "--csv", file)

    episodes = list(csv.DictReader(file.read_text().splitlines()))
    assert 0 < result["win_rate"] == sum(row["result"] == "win" for row in episodes) / 40 < 1
    assert result["mean_return"] == pytest.approx(sum(float(row["return"]) for row in episodes) / 40)
    assert result["win_rate_interval"][0] < result["win_rate"] < result["win_rate_interval"][1]


def test_swapping_player_and_side_describes_the_same_games(folder):
    ours = evaluate.evaluate(folder, opponent="seq_fire", side=1, episodes=12)
    theirs = evaluate.evaluate("seq_fire", opponent=folder, episodes=12)

    assert ours["mean_length"] == theirs["mean_length"]
    assert ours["win_rate"] + theirs["win_rate"] + ours["draw_rate"] == pytest.approx(1)


def test_each_option_changes_the_games(folder):
    options = [{}, {"seed": 1}, {"sample": True}, {"opponent": "seq_fire"}, {"env": "uhmap_large_scale"}]
    results = [evaluate.evaluate(folder, episodes=16, **option) for option in options]
    assert len({(result["mean_return"], result["mean_length"]) for result in results}) == len(results)


def test_the_ends_of_the_matrix_are_the_member_alone_and_the_frontier_alone(folder, tmp_path, capsys):
    result = printed(capsys, matrix, folder, "--episodes", 8, "-o", tmp_path / "matrix.png")

    cells = {(cell["member"], tuple(cell["frontier_types"])): cell["mean_return"] for cell in result["cells"]}
    assert len(cells) == 7 * len(result["members"]) + 1
    assert len(set(cells.values())) > 2
    assert cells[1, ()] == evaluate.evaluate(f"{folder}@1", episodes=8)["mean_return"]
    assert cells[None, ("drone", "missile", "laser")] == evaluate.evaluate(folder, episodes=8)["mean_return"]
    assert (tmp_path / "matrix.png").read_bytes().startswith(b"\x89PNG")


def test_a_run_without_a_league_has_a_matrix_of_one_cell(tmp_path, capsys):
    matrix.run([str(train(tmp_path, "algo=ppo_ma", "max_updates=1")), "--episodes", "2", "-o", str(tmp_path / "a.pdf")])
    assert "The league is empty" in capsys.readouterr().out


def test_many_types_do_not_blow_the_matrix_up():
    assert [len(frontier_splits("abcdefgh"[:count])) for count in (1, 4, 8)] == [2, 16, 18]


@pytest.mark.parametrize(
    ("suffix", "options", "message"),
    [
        ("/missing", {}, "neither a run folder"),
        ("/provenance", {}, "has no checkpoints/best.ckpt"),
        ("/config.yaml", {}, "not a checkpoint"),
        ("@99", {}, "no league member 99; its members are 1"),
        ("", {"env": "uhmap_huge"}, "cannot play this team of uhmap_huge"),
        ("", {"env": "chess"}, "unknown env 'chess'"),
        ("", {"episodes": 0}, "between 1 and"),
        ("", {"csv_file": "table.txt"}, "should end in .csv"),
    ],
)
def test_mistakes(folder, suffix, options, message):
    with pytest.raises(UserError, match=message):
        evaluate.evaluate(f"{folder}{suffix}", **options)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return pathlib.Path.touch, (self.path,)


def test_bad_checkpoints_are_refused_and_never_executed(folder, tmp_path):
    whole, content = (folder / "checkpoints" / "last.ckpt").read_bytes(), load(folder)
    first_weights = next(iter(content["state_dict"].values())).numpy().tobytes()
    cases = [
        (b"", "truncated"),
        (whole[: len(whole) // 2], "truncated"),
        (whole.replace(first_weights, first_weights[::-1]), "damaged"),
        (torch.zeros(3), "not an hmp_pl checkpoint"),
        ({"state_dict": {}}, "not an hmp_pl checkpoint"),
        ({"hmp_pl": Trap(tmp_path / "sprung")}, "never loaded"),
        (content | {"state_dict": {}}, "incomplete"),
        (content | {"hmp_pl": content["hmp_pl"] | {"format_version": 99}}, "upgrade hmp_pl"),
    ]
    for case, message in cases:
        file = tmp_path / "bad.ckpt"
        file.write_bytes(case) if isinstance(case, bytes) else torch.save(case, file)
        with pytest.raises(UserError, match=message):
            evaluate.evaluate(file)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("name", [name for name in _COMMANDS if name != "train"])
def test_every_command_has_its_help(name, capsys):
    with pytest.raises(SystemExit) as stop:
        importlib.import_module(_COMMANDS[name][0]).run(["--help"])

    assert stop.value.code == 0
    assert f"usage: hmp-pl {name}" in capsys.readouterr().out
