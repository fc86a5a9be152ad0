"""A subclass of one of our learners differs from the preset that it extends only by what it declares."""

import os

import pytest
import yaml
from hydra.core.config_store import ConfigStore

from hmp_pl import api
from hmp_pl.commands.composition import load_config
from hmp_pl.commands.resuming import resumed_config
from hmp_pl.commands.shell import search_path
from hmp_pl.config import algo
from hmp_pl.modules.algorithms.ppo.happo import HAPPO
from tests.helpers import ROOT, TRAIN, run
from tests.reports.folders import make_run, read_report

WITH_EXAMPLE = os.environ | {"HMP_PL_PLUGINS": str(ROOT / "examples" / "logit_penalty.py")}


@pytest.fixture(autouse=True)
def _own_registries(monkeypatch):
    monkeypatch.setattr(algo, "_ALGORITHMS", dict(algo.algorithms()))
    monkeypatch.setitem(ConfigStore.instance().repo, "algo", {})


def register(base=api.PPO, **options):
    api.register_algorithm("mine", type("Mine", (base,), {}), **options)


def differences(first, second):
    ours, theirs = first.by_key(), second.by_key()
    return {key.removeprefix("opponent.") for key in ours | theirs if ours.get(key, ...) != theirs.get(key, ...)}


@pytest.mark.parametrize(
    ("base", "extends", "line", "preset"),
    [
        (api.PPO, None, "", "hete_league"),
        (api.PPO, None, "env=kuhn_poker", "ppo_ma"),
        (api.PPO, None, "env=realm", "ppo_ma"),
        (api.PPO, None, "env=two_step", "ppo_ma"),
        (api.PPO, None, "experiment=mappo_paper", "mappo"),
        (api.PPO, None, "experiment=champion league=teammates algo.clip=0.1", "ppo_ma"),
        (api.PPO, "ippo", "env=uhmap_huge", "ippo"),
        (api.PPO, "hete_league", "env=kuhn_poker", "hete_league"),
        (api.QLearning, None, "", "iql"),
        (api.QLearning, None, "env=two_step", "qmix"),
        (HAPPO, None, "", "happo"),
    ],
)
def test_it_is_its_preset_but_for_the_name(base, extends, line, preset):
    register(base, extends=extends)

    mine, ours = (load_config([*line.split(), f"algo={name}"]) for name in ("mine", preset))

    assert mine.algo.extends == preset
    assert differences(mine, ours) == {"algo.name", "algo.kind", "algo.extends"}


def test_a_command_may_name_the_preset_for_any_learner():
    register(extends="ippo")
    assert load_config(["algo=mine", "algo.extends=hete_league"]).algo.hyper_network
    further = load_config(["opponent=learner", "opponent.algo=mine", "opponent.algo.extends=mappo"]).opponent
    assert (further.algo.extends, further.algo.critic, further.league.capacity) == ("mappo", "central", 0)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("algo=mine algo.extends=qmix", "algo=mine cannot extend qmix"),
        ("algo=mine algo.extends=mapo", "did you mean 'mappo'"),
        ("algo=ppo_ma +algo.extends=mappo", "write algo=mappo"),
    ],
)
def test_a_preset_that_cannot_be_extended_is_named(line, message):
    register()
    with pytest.raises(api.UserError, match=message):
        load_config(line.split())


def test_an_experiment_file_may_choose_it(tmp_path):
    register()
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment" / "own.yaml").write_text(
        "# @package _global_\ndefaults:\n- override /env: kuhn_poker\n- override /algo: mine\n"
    )
    config = load_config([search_path(tmp_path), "experiment=own"])
    assert (config.algo.extends, config.algo.hyper_network, config.league.capacity) == ("ppo_ma", False, 0)


def test_a_run_that_does_not_record_its_preset_is_continued_by_its_command():
    register()
    given = load_config(["algo=mine"])
    saved = given.with_values({"algo.extends": None})
    assert resumed_config(saved, given, ["algo=mine"], repeats_launch=True) == saved


def test_each_job_of_a_sweep_extends_its_own_environments_algorithm_and_says_so(tmp_path):
    small = ["max_updates=1", "threads=1", "logger=none", "env.num_envs=4", "rollout.steps=4", "evaluation.episodes=1"]
    line = ["-m", "env=two_step,math_game", "algo=logit_penalty", *small, "run_dir=sweep"]

    done = run([*TRAIN, *line], tmp_path, env=WITH_EXAMPLE)

    assert done.returncode == 0, done.stderr
    for job, preset in enumerate(["ppo_ma", "hete_league"]):
        config = yaml.safe_load((tmp_path / "sweep" / str(job) / "config.yaml").read_bytes())
        assert (config["algo"]["hyper_network"], config["league"]["capacity"]) == (preset == "hete_league", 0)
        assert f"learns with logit_penalty, which extends {preset} with algo.penalty=0.001." in done.stderr


@pytest.mark.parametrize(("env", "is_league"), [("uhmap_adversial", True), ("kuhn_poker", False)])
def test_the_printed_config_is_the_one_that_would_run(tmp_path, env, is_league):
    done = run([*TRAIN, f"env={env}", "algo=logit_penalty", "--cfg", "job"], tmp_path, env=WITH_EXAMPLE)

    config = yaml.safe_load(done.stdout)
    assert (config["algo"]["hyper_network"], config["league"]["capacity"] > 0) == (is_league, is_league)


def test_a_report_names_the_preset(tmp_path, capsys):
    register()
    for seed, line in enumerate(["algo=ppo_ma", "algo=mine", "algo=mine algo.extends=ppo_ma"]):
        make_run(tmp_path / str(seed), [0.5], *line.split(), seed=seed)

    assert [group["label"] for group in read_report(capsys, tmp_path)["groups"]] == [
        "algo=ppo_ma",
        "algo=mine algo.extends=hete_league",
        "algo=mine algo.extends=ppo_ma",
    ]
