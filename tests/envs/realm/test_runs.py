import pytest

from hmp_pl.api import evaluate, parallel_env
from hmp_pl.commands import matrix, tournament
from hmp_pl.commands.composition import load_config
from hmp_pl.commands.resuming import resumed_config
from hmp_pl.errors import UserError
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training.job import run_job
from tests.envs.realm.staging import SMALL, train_small
from tests.helpers import differences, load, resume, rows, training_state


def test_every_population_learns_a_network_of_its_own_and_the_run_is_ranked_by_all(realm_run):
    last = rows(realm_run)[-1]
    own = sorted(last[f"team{team}/eval/lifetime"] for team in (0, 1))
    assert own[0] < last["eval/lifetime"] < own[1] <= 8
    assert last["train/passes"] == last["team1/train/passes"] == 1
    assert any(row["train/lifetime"] for row in rows(realm_run))
    assert len(load(realm_run)["optimizer_states"]) == 2 * 2  # Muon and Adam for each


def test_a_resumed_run_equals_an_unbroken_one(realm_run, tmp_path):
    resume(train_small(tmp_path, "max_updates=2"), max_updates=None)
    assert differences(training_state(realm_run), training_state(tmp_path)) == []


@pytest.mark.parametrize(
    "overrides",
    [
        ["env.populations=1", "env.draw_cap=true", "model=recurrent"],
        ["opponent=hunter", "side=1", "model=concentration", "model.history=true"],
    ],
)
def test_other_set_ups_train_and_log_a_replay(overrides, tmp_path):
    train_small(tmp_path, *overrides, "max_updates=2", "logger=wandb", "logger.replay_every_env_steps=64")
    assert 1 <= rows(tmp_path)[-1]["eval/lifetime"] <= 8
    (page,) = tmp_path.glob("wandb/offline-run-*/files/media/html/replay/*.html")
    assert 'data-viewer="realm"' in page.read_text()
    assert evaluate(tmp_path, episodes=1)["opponent"] == ("hunter" if "side=1" in overrides else None)


def test_what_cannot_work_in_the_realm_is_refused(realm_run, tmp_path):
    run, fixed = str(realm_run), str(train_small(tmp_path / "fixed", "model.identity=true", "max_updates=1"))
    for attempt, message in [
        (lambda: train_small(tmp_path / "pool", "opponent=self_play"), "needs wins"),
        (lambda: parallel_env(["env=realm"]), "use make_env"),
        (lambda: matrix.run([run]), "scored by lifetime"),
        (lambda: evaluate(run, env="uhmap_adversial"), "cannot play this team"),
        (lambda: evaluate("lined_attack", env=run), "choose from forager, hunter, idle, random"),
        (lambda: tournament.run([run, f"{run}/checkpoints/best.ckpt"]), "the same player"),
        (lambda: tournament.run([fixed, "idle"]), "fits only populations of 4"),
    ]:
        with pytest.raises(UserError, match=message):
            attempt()


def test_a_named_option_for_the_other_populations_keeps_the_realms_values():
    config = load_config(["env=realm", "opponent.algo.name=ppo_ma", "opponent.model.name=general"])
    assert (config.learner(1).algo, config.learner(1).model) == (config.algo, config.model)


def test_a_changed_rate_reaches_the_populations_that_shared_it():
    saved, change = load_config(["env=realm", "opponent.teams.2.algo.learning_rate=0.1"]), ["algo.learning_rate=0.25"]
    config = resumed_config(saved, load_config(change), change)
    assert [config.learner(team).algo.learning_rate for team in range(4)] == [0.25, 0.25, 0.1, 0.25]


def test_a_sweeps_score_is_the_same_measure_with_or_without_an_evaluation(realm_run, tmp_path):
    config = load_config([*SMALL, "logger=none", "evaluation.every_env_steps=1000"])
    assert run_job(config, RunFolder(tmp_path)).best_score == rows(realm_run)[-1]["eval/lifetime"]
