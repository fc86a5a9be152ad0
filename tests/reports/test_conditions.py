import csv
import json

import pytest

from hmp_pl.reports import figure
from hmp_pl.reports.summary import summarise
from tests.reports.folders import make_run, read_report, write_report

EXPLOITER = ("experiment=exploiter", "opponent.players=seq_fire")


def log(folder, metric, value):
    file = folder / "metrics.jsonl"
    file.write_text(
        "".join(json.dumps(json.loads(row) | {metric: value}) + "\n" for row in file.read_text().splitlines())
    )
    return folder


@pytest.mark.parametrize(
    ("overrides", "metric", "opponent", "actions"),
    [
        ("", "eval/win_rate", "lined_attack", "greedy"),
        ("opponent=idle", "eval/sampled_win_rate", "idle", "sampled"),
        ("", "loss/value", None, None),
        ("", "eval/nash_conv", None, None),
        ("opponent=self_play opponent.yardstick=march opponent.players=idle", "eval/win_rate", "march", "greedy"),
        ("opponent=self_play opponent.players=idle", "train/win_rate", "its past selves, idle", "sampled"),
        ("opponent=learner", "team1/eval/win_rate", "lined_attack", "greedy"),
        ("opponent=learner", "train/return", "the other learners", "sampled"),
        (" ".join(EXPLOITER), "eval/win_rate", "seq_fire", "greedy"),
        ("env.scripts=[[idle],[march]] side=1", "eval/win_rate", "idle", "greedy"),
        ("env=realm", "eval/lifetime", "the other learners", "greedy"),
        ("env=realm opponent=standard", "eval/lifetime", "forager", "greedy"),
    ],
)
def test_a_score_names_its_opponent_and_how_actions_were_picked(tmp_path, capsys, overrides, metric, opponent, actions):
    run = log(make_run(tmp_path / "run", [0.5], *overrides.split()), metric, 0.5)

    (group,) = read_report(capsys, run, "--metric", metric, "-o", tmp_path / "scores.csv")["groups"]

    assert (group["opponent"], group["actions"]) == (opponent, actions)
    (row,) = csv.DictReader((tmp_path / "scores.csv").read_text().splitlines())
    assert (row["opponent"], row["actions"]) == (opponent or "", actions or "")


@pytest.mark.parametrize(
    ("overrides", "conditions"),
    [
        ("env.id=navigation", "greedy actions"),
        ("env.id=simple_tag", "greedy actions against random"),
        ("env.id=simple_tag +env.kwargs.num_adversaries=0", "greedy actions"),
    ],
)
def test_a_vmas_caption_names_an_opponent_only_if_there_are_adversaries(tmp_path, overrides, conditions):
    run = make_run(tmp_path / "run", [0.5], "env=vmas", *overrides.split(), score_name="return")

    write_report(run, "-o", tmp_path / "table.tex")

    assert f": {conditions}, vmas backend." in (tmp_path / "table.tex").read_text()


def test_a_figure_says_so_once_or_else_for_each_group(tmp_path):
    def drawing():
        return figure.draw(summarise([tmp_path], presets=lambda config: {}))

    make_run(tmp_path / "a", [0.5])
    assert "greedy actions against lined_attack, native backend" in [text.get_text() for text in drawing().texts]
    make_run(tmp_path / "b", [0.5], "opponent=idle")
    assert [text.get_text().partition("(")[2] for text in drawing().legends[0].texts] == [
        "1 run, greedy actions against lined_attack)",
        "1 run, greedy actions against idle)",
    ]


def test_an_exploiter_is_judged_by_its_higher_score(tmp_path, capsys):
    for name, overrides in {"exploiter": EXPLOITER, "plain": ()}.items():
        log(make_run(tmp_path / name, [0.01], *overrides), "eval/sampled_win_rate", 0.8)

    (group,) = read_report(capsys, tmp_path / "exploiter")["groups"]
    assert (group["final"], group["actions"]) == (0.8, "sampled")

    write_report(tmp_path)
    note, *_ = capsys.readouterr().err.splitlines()
    assert note.endswith("exploiter exploits better by eval/sampled_win_rate: 0.800, against 0.010")
