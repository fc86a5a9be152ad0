"""Whole runs against pools and other learners."""

import json
import shutil

import pytest

from hmp_pl.api import evaluate
from hmp_pl.commands.composition import load_config
from hmp_pl.errors import UserError
from tests.helpers import HMP_PL, differences, load, resume, rows, run, tiny, train, training_state
from tests.training.test_exactness import timeless
from tests.wandb_files import wandb_runs

SELF_PLAY = ("opponent=self_play", "opponent.snapshot_every_env_steps=128", "opponent.capacity=2")
UNEQUAL = "env.teams=[[drone,missile,laser],[missile,laser]]"


@pytest.fixture(scope="module")
def other_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("other"), "max_updates=1", "model=published", "algo=ppo_ma", "seed=9")


def test_self_play_resumes_exactly_without_the_runs_in_its_pool(tmp_path, other_run):
    copy = shutil.copytree(other_run, tmp_path / "copy")
    overrides = (*SELF_PLAY, f"opponent.players=[march,{copy}]", "opponent.epsilon=0.1", "opponent.adapt_rate=0.1")
    overrides += ("opponent.self_prob=0.25", "opponent.at_once=6", "opponent.greedy_prob=0")  # for a few rated games
    unbroken = train(tmp_path / "unbroken", *overrides, "max_updates=5")
    broken = train(tmp_path / "broken", *overrides, "max_updates=3")
    shutil.rmtree(copy)

    resume(broken, max_updates=5)

    assert differences(training_state(broken), training_state(unbroken)) == []
    assert timeless(broken) == timeless(unbroken)
    pool = load(broken)["callbacks"]["pool"]
    assert [entry["name"] for entry in pool["entries"]] == ["march", str(copy), "self at 0", "self at 640"]
    assert any(entry["points"] for entry in pool["entries"])
    assert any(row["league/frozen_share"] for row in rows(broken)), "teammates from the league played too"


def test_games_against_an_opponent_that_is_greedy_for_once_are_not_rated(tmp_path):
    given = (*SELF_PLAY, "algo=ppo_ma", "env.max_steps=2", "opponent.self_prob=0", "max_updates=1")
    folder = train(tmp_path, *given, "opponent.greedy_prob=0.75")

    first, second = load(folder)["callbacks"]["pool"]["entries"]
    rated, played = sum(first["points"].values()) + sum(second["points"].values()), rows(folder)[0]["episodes"]
    assert rated / played == pytest.approx(0.25, abs=0.15)


def test_the_pool_reaches_wandb(tmp_path):
    all_rated = "opponent.greedy_prob=0"  # so short a run has only a few games
    train(tmp_path, *SELF_PLAY, all_rated, "max_updates=2", "logger.mode=offline", "logger.matrix_episodes=0")

    (logged,) = wandb_runs(tmp_path)
    assert [row["pool/size"] for row in logged.history if "pool/size" in row] == [2, 2]
    tables = [json.loads(file.read_text()) for file in logged.files.glob("media/table/pool/payoff*.json")]
    last = next(table for table in tables if table["columns"] == ["entry", "1: self at 0", "3: self at 256"])
    assert last["data"][0][2] + last["data"][1][1] == pytest.approx(1)


def test_an_exploiter_is_scored_against_its_own_copy_of_the_target(tmp_path, other_run):
    target = shutil.copytree(other_run, tmp_path / "a target, (old)")
    command = [*HMP_PL, "train", *tiny("experiment=exploiter", "max_updates=2", "run_dir=run", "logger=none")]
    done = run([*command, f"opponent.players={target.name}"], tmp_path)
    assert done.returncode == 0, done.stderr
    expected = evaluate(tmp_path / "run", opponent=target, episodes=6)
    shutil.rmtree(target)

    assert evaluate(tmp_path / "run", episodes=6) == expected | {"opponent": target.name}
    assert [row["pool/size"] for row in rows(tmp_path / "run")] == [1, 1]
    again = run([*HMP_PL, "train", "resume=run", f"opponent.players={target.name}", "opponent.epsilon=0.1"], tmp_path)
    assert "the run has opponent.epsilon=0.0, and a resume cannot change that to 0.1" in again.stderr


def test_an_adapting_opponent_eases_off_while_the_learner_loses(tmp_path):
    train(tmp_path, "opponent=adapting", "opponent.adapt_rate=0.05", "max_updates=4")
    lost = sum(row["episodes"] for row in rows(tmp_path)[2:3])
    assert [row["pool/epsilon"] for row in rows(tmp_path)][::2] == pytest.approx([0, 0.025 * lost], abs=0.06)


def test_two_learners_with_different_specs_learn_apart_and_resume_exactly(tmp_path):
    theirs = ("opponent.algo.learning_rate=0.001", "opponent.algo.passes=2", "opponent.model.name=published")
    overrides = ("opponent=learner", UNEQUAL, *theirs, "opponent.model.warmup_updates=1", "algo.min_valid_fraction=0")
    unbroken = train(tmp_path / "unbroken", *overrides, "max_updates=5")
    broken = train(tmp_path / "broken", *overrides, "max_updates=3")
    before = load(broken)["state_dict"]

    resume(broken, max_updates=5)

    assert differences(training_state(broken), training_state(unbroken)) == []
    assert timeless(broken) == timeless(unbroken)
    assert {path.split(".")[1] for path in differences(before, load(broken)["state_dict"])} == {"0", "1"}
    first, *_, last = rows(broken)
    assert (first["schedule/learning_rate"], first["team1/schedule/learning_rate"]) == (0.004, 0.001)
    assert (first["team1/train/passes"], last["train/passes"], last["team1/train/passes"]) == (0, 1, 2)
    assert any(row["team1/league/frozen_share"] for row in rows(broken))
    for side in (0, 1):
        assert evaluate(broken, side=side, opponent=broken, episodes=2)["side"] == side


def test_a_lone_learner_may_be_team_1(tmp_path):
    train(tmp_path, "side=1", UNEQUAL, "max_updates=2")

    assert {name.split(".")[1] for name in load(tmp_path)["state_dict"]} == {"1"}
    assert evaluate(tmp_path, episodes=2)["side"] == 1
    with pytest.raises(UserError, match="cannot play"):
        evaluate(tmp_path, side=0, episodes=2)


def test_both_learners_start_from_a_lone_learners_weights(tmp_path, other_run):
    same = ("model=published", "algo=ppo_ma", "algo.learning_rate=1e-30")
    weights = load(train(tmp_path, "opponent=learner", f"init_from={other_run}", *same, "max_updates=1"))["state_dict"]
    source = load(other_run)["state_dict"]["teams.0.policy.actor.head.0.weight"]
    assert all(weights[f"teams.{team}.policy.actor.head.0.weight"].equal(source) for team in (0, 1))


def test_only_a_learner_that_starts_afresh_warms_up(tmp_path, other_run):
    both = ("opponent=learner", "model=published", "algo=ppo_ma", "opponent.model.width=8")
    train(tmp_path, *both, f"init_from={other_run}", "max_updates=1")
    resume(tmp_path, max_updates=2)
    assert [(row["train/passes"], row["team1/train/passes"]) for row in rows(tmp_path)] == [(1, 0), (1, 0)]


def test_a_further_learner_follows_the_main_one_except_where_told():
    overrides = ["opponent=learner", "algo.entropy=0.5", "model.width=8", "opponent.algo.gamma=0.9"]
    config = load_config([*overrides, "opponent.teams.2.algo.name=ppo_ma", "opponent.teams.2.model.entity_width=4"])
    main, second, third = map(config.learner, range(3))

    assert [(one.algo.entropy, one.algo.gamma) for one in (main, second, third)] == [(0.5, 1), (0.5, 0.9), (0.01, 1)]
    assert [(one.league.capacity, one.algo.hyper_network) for one in (second, third)] == [(4, True), (0, False)]
    assert (third.model.width, third.model.entity_width, second.model.entity_width) == (8, 4, 32)


def test_a_further_learner_may_name_its_league_and_keeps_the_environments_values():
    config = load_config(["env=connect_four", "opponent=learner", "opponent.algo.name=hete_league"])
    assert config.opponent.algo == load_config(["env=connect_four", "algo=hete_league"]).algo
    assert load_config(["opponent=learner", "opponent.league.name=none"]).opponent.league.capacity == 0


def test_init_from_allows_other_training_values_but_no_other_network(tmp_path, other_run):
    same = ("model=published", "algo=ppo_ma", f"init_from={other_run}")
    with pytest.raises(
        UserError, match=r"needs model=published model.width=24 algo.hyper_network=false algo.sharing=team, and"
    ):
        train(tmp_path, *same, "model.width=8")
    brief = ("model=recurrent", "max_updates=1", "evaluation.every_env_steps=1000")
    train(tmp_path / "b", *brief, "model.sequence_steps=4", f"init_from={train(tmp_path / 'a', *brief)}")
    assert rows(tmp_path / "b")[0]["train/passes"] == 1


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["opponent=frozen"], "opponent.players=PLAYER"),
        (["opponent=frozen", "opponent.players=nowhere"], "'nowhere' is neither"),
        (["opponent=self_play", "opponent.matchmaking=best"], "unknown matchmaker 'best'"),
        (["opponent=self_play", "opponent.yardstick=nobody"], "unknown script 'nobody'"),
        (["opponent=self_play", UNEQUAL], "use opponent=learner"),
        (["opponent=learner", "opponent.algo.entropi=1"], "did you mean 'opponent.algo.entropy'"),
        (["opponent=learner", "opponent.algo.name=sarsa"], "unknown algo for the opponent 'sarsa'"),
        (["opponent=learner", "opponent.algo.minibatches=999"], "opponent.algo.minibatches=999"),
        (["opponent=learner", "opponent.teams.2.algo.clip=0.1"], "opponent.teams.2 is not one of the other teams"),
        (["opponent.algo.clip=0.1"], "unknown key 'opponent.algo'"),
        (["side=2"], "side=2 is not a team"),
    ],
)
def test_a_mistake_is_refused_before_the_folder_is_made(tmp_path, overrides, message):
    with pytest.raises(UserError, match=message):
        train(tmp_path / "run", *overrides)
    assert not (tmp_path / "run").exists()
