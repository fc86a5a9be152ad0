"""What holds for every algorithm that ships."""

import json

import pytest

from hmp_pl.commands import replay, report, tournament
from hmp_pl.commands.composition import group_options
from tests.helpers import differences, resume, rows, train, training_state

# These need a task or settings of their own, which test_baselines.py gives them.
ALGORITHMS = sorted(group_options("algo").keys() - {"bc", "maddpg", "masac", "pqn"})
SMALL = ("evaluation.every_env_steps=1e6", "evaluation.episodes=2", "evaluation.sampled_episodes=0")


@pytest.mark.parametrize(
    "overrides",
    [
        *(f"algo={name}" for name in ALGORITHMS),
        "algo=happo algo.sharing=none model=recurrent",
        "algo=qmix algo.sharing=type algo.optimizer=rmsprop",
        "algo=ippo algo.optimizer=muon league=teammates opponent=self_play",
    ],
)
def test_a_resume_is_exact(tmp_path, overrides):
    given = *overrides.split(), *SMALL, "checkpoint.best=newest"  # since only one of them is scored after two updates
    given += "env.max_steps=12", "rollout.steps=8"  # the break falls inside the second episode
    unbroken, broken = (train(tmp_path / str(n), *given, f"max_updates={n}") for n in (3, 2))
    before = training_state(broken)

    resume(broken, max_updates=3)

    assert differences(training_state(broken), training_state(unbroken)) == []
    assert any(".actor." in path for path in differences(before["state_dict"], training_state(broken)["state_dict"]))


def test_unlike_learners_meet_and_are_ranked_replayed_and_reported(tmp_path, capsys):
    pairs, runs = [("happo", "qplex"), ("vdn", "ippo")], []
    for ours, theirs in pairs:
        meeting = f"algo={ours}", "opponent=learner", f"opponent.algo={theirs}", "max_updates=1"
        runs.append(str(train(tmp_path / ours, *meeting, *SMALL)))
        assert sum(key.endswith(("loss/td", "loss/policy")) for key in rows(tmp_path / ours)[-1]) == 2
    capsys.readouterr()

    tournament.run([*runs, "--episodes", "2", "--json"])
    ranked = capsys.readouterr().out
    assert json.loads(ranked)
    assert all(run in ranked for run in runs)
    replay.run([runs[0], "--opponent", runs[1], "-o", str(tmp_path / "game.json")])
    assert json.loads((tmp_path / "game.json").read_text())
    report.run([*runs, "-o", str(tmp_path / "report.html")])
    assert all(name in (tmp_path / "report.html").read_text("utf-8") for name in ("happo", "vdn"))
