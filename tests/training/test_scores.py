"""A result is what it says it is."""

import csv
import itertools
import json
import shutil
import sys

import pytest
import torch

from hmp_pl.api import evaluate
from hmp_pl.callbacks.evaluation import Evaluation
from hmp_pl.commands.composition import load_config
from hmp_pl.commands.summary import print_summary
from hmp_pl.errors import UserError
from hmp_pl.evaluation.contest import Contest
from hmp_pl.league.pool import Pool
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training.job import run_job
from tests.helpers import (
    HMP_PL,
    ROOT,
    TRAIN,
    differences,
    load,
    resume,
    rows,
    run,
    tiny,
    tiny_config,
    train,
    training_state,
)
from tests.reports.folders import read_report, write_report

SELF_PLAY = ("opponent=self_play", "opponent.snapshot_every_env_steps=128")
RARELY = "evaluation.every_env_steps=256"
SCRIPTS = ["lined_attack", "seq_fire", "idle", "march", "random"]


@pytest.mark.parametrize("budget", ["max_updates=3", "max_env_steps=300", "max_minutes=1e-6"])
def test_a_run_that_reaches_a_budget_ends_with_an_evaluation_that_can_be_the_best(tmp_path, budget):
    *earlier, last = rows(train(tmp_path, budget, "evaluation.every_env_steps=1e6"))

    assert not any("eval/win_rate" in row for row in earlier)
    best = load(tmp_path, "best.ckpt")["callbacks"]["checkpoints"]
    assert (best["best_score"], best["best_update"]) == (last["eval/win_rate"], last["update"])


@pytest.mark.parametrize("more", [(), ("opponent=self_play", "opponent.snapshot_every_env_steps=256")])
def test_the_closing_evaluation_leaves_what_a_resume_learns_as_it_is(tmp_path, more):
    broken, unbroken = (train(tmp_path / str(n), RARELY, f"max_updates={n}", *more) for n in (3, 6))
    assert load(broken, "last.ckpt")["callbacks"]["checkpoints"]["best_update"] in (2, 3)
    assert "eval/win_rate" in rows(broken)[2]

    resume(broken, max_updates=6)

    assert [path for path in differences(training_state(broken), training_state(unbroken)) if "best_" not in path] == []


@pytest.mark.parametrize(
    ("overrides", "update", "score"),
    [
        ((), 2, 0.9),
        (("checkpoint.best=newest",), 4, 0.5),
        (SELF_PLAY, 4, 0.5),
        ((*SELF_PLAY, "checkpoint.best=highest"), 2, 0.9),
    ],
)
def test_the_best_checkpoint_is_never_chosen_by_a_rating_and_the_report_names_it(
    tmp_path, monkeypatch, capsys, overrides, update, score
):
    scores, ratings = iter([0.9, 0.5]), itertools.count(1000, -100)
    monkeypatch.setattr(Evaluation, "_scores", lambda *_: {"eval/win_rate": next(scores)})
    monkeypatch.setattr(Pool, "add_snapshot", with_rating(Pool.add_snapshot, ratings))

    summary = run_job(tiny_config(RARELY, "max_updates=4", *overrides), RunFolder(tmp_path))

    assert load(tmp_path, "best.ckpt")["hmp_pl"]["update"] == update
    assert (summary.score_name, summary.best_update, summary.best_score) == ("win_rate", update, score)
    (reported,) = read_report(capsys, tmp_path)["groups"][0]["runs"]
    assert (reported["final"], reported["best_update"], reported["best_score"]) == (0.5, update, score)
    write_report(tmp_path)
    assert f"0.500  update {update} of 4      {score:.3f}" in capsys.readouterr().out


def with_rating(add_snapshot, ratings):
    def add_rated(*arguments):
        snapshot = add_snapshot(*arguments)
        snapshot.rating = next(ratings)
        return snapshot

    return add_rated


def test_the_policies_that_a_run_ended_with_outlast_its_resumes(tmp_path, monkeypatch, capsys):
    scores = iter([0.5, 0.1, 0.6, 0.7])
    monkeypatch.setattr(Evaluation, "_scores", lambda *_: {"eval/win_rate": next(scores)})
    train(tmp_path, "max_updates=2", "checkpoint.keep_every_env_steps=null")
    ended = {"best-000001.ckpt": load(tmp_path, "best.ckpt"), "ended-000002.ckpt": load(tmp_path)}
    resume(tmp_path, max_updates=3)
    ended["ended-000003.ckpt"] = load(tmp_path)

    print_summary(resume(tmp_path, max_updates=4))

    said = capsys.readouterr()
    assert "ended-000003.ckpt" in said.out
    assert {file.name for file in (tmp_path / "checkpoints").iterdir()} == {"best.ckpt", "last.ckpt", *ended}
    for name, content in ended.items():
        assert name in said.err
        assert differences(load(tmp_path, name)["state_dict"], content["state_dict"]) == []
    assert evaluate(tmp_path / "checkpoints" / "ended-000002.ckpt", episodes=1)["episodes"] == 1


def test_a_stored_run_whose_best_was_chosen_by_a_rating_is_reported_and_gets_a_new_one(tmp_path, capsys):
    folder = shutil.copytree(ROOT / "tests/released/95a42d9/self_play", tmp_path / "run")
    last = load(folder)
    last["callbacks"]["checkpoints"]["best_score"] = 745.0
    for name in ("last.ckpt", "best.ckpt"):
        torch.save(last, folder / "checkpoints" / name)
    update = last["hmp_pl"]["update"]
    assert read_report(capsys, folder)["groups"][0]["runs"][0]["best_update"] == update

    summary = resume(folder, max_updates=update + 1)

    assert (summary.best_update, summary.best_score) == (update + 1, rows(folder)[-1]["eval/win_rate"])


def test_the_closing_scorecard_leaves_the_other_cores_alone(tmp_path, monkeypatch):
    summary, threads = run_job(tiny_config("max_updates=1"), RunFolder(tmp_path)), []
    monkeypatch.setattr(Contest, "play", lambda *_, **__: threads.append(torch.get_num_threads()) or sys.exit())
    torch.set_num_threads(2)

    with pytest.raises(SystemExit):
        print_summary(summary)

    assert threads == [1]


def test_the_scorecard_holds_each_scripts_own_document(tmp_path):
    done = run([*HMP_PL, "eval", "pretrained", "--opponent=all", "--episodes=4", "--json", "--csv=all.csv"], tmp_path)

    card = json.loads(done.stdout)
    assert set(SCRIPTS) <= set(card["opponents"])
    assert card["opponents"]["idle"] == evaluate("pretrained", opponent="idle", episodes=4)
    assert card["worst_win_rate"] == min(one["win_rate"] for one in card["opponents"].values())
    with (tmp_path / "all.csv").open() as file:
        assert [row["opponent"] for row in csv.DictReader(file)] == [s for s in card["opponents"] for _ in range(4)]


def test_a_battle_run_names_its_teams_and_what_each_score_means(tmp_path):
    done = run([*TRAIN, *tiny("max_updates=1", "logger=none", "opponent=idle")], tmp_path)

    assert "Team 1 (2 drone, 4 missile, 4 laser) is played by the script idle." in done.stderr
    assert "(greedy, against idle), at update 1" in done.stdout
    (line,) = (line for line in done.stdout.splitlines() if "against each script (greedy, 8 episodes)" in line)
    assert all(script in line for script in SCRIPTS)


@pytest.mark.parametrize(("seed", "samples_better"), [(0, False), (4, True)])
def test_an_exploiter_gets_the_higher_of_its_greedy_and_sampled_scores(tmp_path, seed, samples_better):
    """An untrained team that samples wanders into a fight. Greedy, it repeats one order, which may be a good one."""
    short = ("env.max_steps=60", "evaluation.episodes=32", "max_updates=1")
    target = train(tmp_path / "target", *short, "seed=1")
    against = ("experiment=exploiter", f"opponent.players={target}", f"seed={seed}")
    exploiter = train(tmp_path / "exploiter", *against, *short)

    (row,), result = rows(exploiter), evaluate(exploiter, episodes=32)

    logged, scored = (
        (row["eval/win_rate"], row["eval/sampled_win_rate"]),
        (result["greedy_win_rate"], result["sampled_win_rate"]),
    )
    assert row["eval/exploiter_win_rate"] == logged[samples_better] > logged[not samples_better]
    assert load(exploiter)["callbacks"]["checkpoints"]["best_score"] == logged[samples_better]
    assert result["win_rate"] == scored[samples_better] > scored[not samples_better]
    assert result["sampled"] == samples_better


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["algo.name=sarsa"], "would only rename hete_league.*algo=NAME"),
        (["algo.name=ppo_ma"], "write algo=ppo_ma"),
        (["++algo={name:ppo_ma}"], "write algo=ppo_ma"),
        (["env.name=uhmap_huge"], "write env=uhmap_huge"),
        (["++env.name=mine"], "would only rename uhmap_adversial"),
        (["env=pettingzoo", "env.id=mine", "env.name=simple_tag"], "write env=simple_tag"),
        (["opponent=self_play", "opponent.name=frozen"], "write opponent=frozen"),
        (["env=[uhmap_adversial,uhmap_large_scale]"], "write -m env=uhmap_adversial,uhmap_large_scale"),
        (["algo=[ppo_ma,hete_league]"], "would merge them"),
    ],
)
def test_a_label_that_would_lie_is_refused(overrides, message):
    with pytest.raises(UserError, match=message):
        load_config(overrides)


def test_a_users_preset_keeps_its_name_and_a_preset_loses_its_own_with_its_module(tmp_path):
    (tmp_path / "algo").mkdir()
    (tmp_path / "algo" / "mine.yaml").write_text("defaults: [hete_league, _self_]\nname: my_idea\n")

    assert load_config([f"hydra.searchpath=['file://{tmp_path}']", "algo=mine"]).algo.name == "my_idea"
    assert load_config(["env=pettingzoo", "env.id=mine", "env.name=orchard"]).env.name == "orchard"
    assert load_config(["env=simple_spread", "env.id=mine"]).env.name == "mine"


@pytest.mark.parametrize("arguments", [["algo.name=ppo_ma"], ["-m", "env.name=a,b"], ["env=[uhmap_huge,realm]"]])
def test_the_command_refuses_such_labels_too(tmp_path, arguments):
    done = run([*TRAIN, *arguments], tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])


def test_init_from_says_when_the_task_changes(tmp_path, capsys):
    source = train(tmp_path / "source", "env=uhmap_large_scale", "max_updates=1")
    for number, (overrides, said) in enumerate(
        [
            ((), "trained on uhmap_large_scale, and this run trains on uhmap_adversial"),
            (("env=uhmap_large_scale", "env.max_steps=9"), "with env.max_steps=24 (now 9)"),
            (("env=uhmap_large_scale", "env.num_envs=4"), None),
        ]
    ):
        train(tmp_path / str(number), f"init_from={source}", "max_updates=1", *overrides)
        errors = capsys.readouterr().err
        assert said in errors if said else "init_from:" not in errors
