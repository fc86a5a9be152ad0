"""Experiments in which team 1 learns, alone or as well."""

import shlex

import pytest
import torch

from hmp_pl.commands import evaluate, importing
from hmp_pl.errors import UserError
from hmp_pl.importers.experiment import read_experiment
from hmp_pl.runs.checkpoint import BEST, read_checkpoint
from hmp_pl.runs.folder import RunFolder
from hmp_pl.runs.players import find_contestant, saved_league
from hmp_pl.training.job import run_job
from tests.helpers import load
from tests.importers.samples import (
    CORE,
    HLT,
    HLT_TEAM,
    PPO,
    PPO_TEAM,
    RESONANCE,
    SCENARIO,
    SCRIPT_TEAM,
    config_of,
    imported,
    json_of,
    upstream_weights,
    write_experiment,
    write_model,
)

SECOND = "TEMP.TEAM2."
TWO_PLAIN = {SCENARIO: {"TEAM_NAMES": [PPO_TEAM, SECOND + PPO_TEAM]}, HLT: None}


def composed(folder, changes):
    return importing._compose(read_experiment(write_experiment(folder, changes)))


def test_each_learner_gets_what_it_would_alone_and_inherits_nothing(tmp_path):
    first = {HLT: {"lr": 0.5, "gamma": 0.5, "net_hdim": 8, "hete_same_prob": 0.9}, RESONANCE: {"yita_max": 0.1}}
    second = {SECOND + HLT: {"tau": 0.25, "hete_lasted_n": 2}, SECOND + RESONANCE: {"yita_shift_cycle": 3}}

    def config_for(*teams):
        return composed(tmp_path, first | second | {SCENARIO: {"TEAM_NAMES": teams}})

    together, ours = config_for(HLT_TEAM, SECOND + HLT_TEAM), config_for(HLT_TEAM, SCRIPT_TEAM)
    theirs = config_for(SCRIPT_TEAM, SECOND + HLT_TEAM)

    assert together.learner(0) == ours.learner(0)
    assert dict(together.learner(1)).items() >= dict(theirs.learner(1)).items()
    assert (together.opponent.algo.gamma, together.opponent.algo.gae_lambda) == (0.99, 0.25)
    assert together.rollout.steps == ours.rollout.steps != theirs.rollout.steps
    assert [config.env.observation.absolute_ids for config in (together, ours, theirs)] == [True, False, True]
    assert (together.side, theirs.side, theirs.opponent.name) == (0, 1, "lined_attack")


def test_the_interested_team_is_the_main_learner_and_each_keeps_its_algorithm(tmp_path):
    changes = {SCENARIO: {"TEAM_NAMES": [HLT_TEAM, PPO_TEAM]}, CORE: {"interested_team": 1}, PPO: {"lr": 0.25}}
    config = composed(tmp_path, changes)

    learners = [config.learner(team) for team in (0, 1)]
    found = [(one.algo.name, one.algo.hyper_network, one.league.capacity, one.algo.learning_rate) for one in learners]
    assert (config.side, found) == (1, [("hete_league", True, 4, 1e-4), ("ppo_ma", False, 0, 0.25)])


def test_the_keys_of_each_learner_are_listed_under_its_section(tmp_path, capsys):
    changes = {PPO: {"lr": 0.5, "train_traj_needed": 8}, SECOND + PPO: {"lr": 0.25, "train_traj_needed": 16}}

    importing.run([str(write_experiment(tmp_path, TWO_PLAIN | changes)), "-o", str(tmp_path / "out")])

    printed, section = " ".join(capsys.readouterr().out.split()), PPO.replace(".py", "")
    assert f" {section} lr algo.learning_rate=0.5 train_traj_needed rollout.steps=12" in printed
    assert f"{SECOND}{section} lr opponent.algo.learning_rate=0.25" in printed
    assert f"{SECOND}{section} train_traj_needed both learners update at the pace of team 0" in printed


def test_each_learner_plays_and_trains_from_its_own_checkpoint(tmp_path):
    plain, hete = upstream_weights("ppo_ma"), upstream_weights("hetenet")
    write_model(tmp_path / "red.pt", plain)
    write_model(tmp_path / "blue.pt", hete)
    changes = {
        SCENARIO: {"TEAM_NAMES": [PPO_TEAM, HLT_TEAM], "MaxEpisodeStep": 4},
        PPO: {"load_checkpoint": True, "load_specific_checkpoint": "red.pt", "train_traj_needed": 8, "ppo_epoch": 1},
        HLT: {"load_checkpoint": True, "load_specific_checkpoint": "blue.pt"},
    }
    result = imported(write_experiment(tmp_path, changes))
    quiet = {"max_updates": 1, "threads": 1, "logger.mode": "disabled", "trainer.progress_bar": False}
    run_job(config_of(result).with_values(quiet), RunFolder(tmp_path / "run"))

    sources = [plain["policy_head.0.weight"], hete["_nets_flat_placeholder_.0.policy_head.0.weight"]]
    for team, source in enumerate(sources):
        assert torch.equal(find_contestant(result["checkpoint"], team).saved.actor.head[0].weight, source)
        trained = load(tmp_path / "run")["state_dict"][f"teams.{team}.policy.actor.head.0.weight"]
        assert 0 < (trained - source).abs().max() < 1e-2
    checkpoint = find_contestant(result["checkpoint"]).saved.checkpoint
    assert [len(saved_league(checkpoint, team).members) for team in (0, 1)] == [0, 1]
    assert "--side 1" in result["commands"]["matrix"]
    assert json_of(evaluate, *shlex.split(result["commands"]["eval"])[2:])["opponent"] == result["checkpoint"]


def test_a_learner_without_a_checkpoint_does_not_get_the_other_s(tmp_path):
    weights, experiment = upstream_weights("ppo_ma"), write_experiment(tmp_path, TWO_PLAIN)

    result = imported(write_model(tmp_path / "model.pt", weights), "--experiment", experiment, "--side", 1)

    heads = [find_contestant(result["checkpoint"], team).saved.actor.head[0].weight for team in (0, 1)]
    assert [torch.equal(head, weights["policy_head.0.weight"]) for head in heads] == [False, True]
    assert "The network of team 0 in the checkpoint is untrained." in result["notes"]
    assert "--side 1" in result["commands"]["eval"]


def test_a_network_of_team_1_sees_the_numbers_that_it_was_trained_on(tmp_path):
    source = write_model(tmp_path / "model.pt", upstream_weights("ppo_ma"))

    result = imported(source, "--side", 1)

    assert read_checkpoint(tmp_path / "out" / BEST).config.env.observation.absolute_ids
    assert evaluate.evaluate(result["checkpoint"], episodes=1)["side"] == 1
    assert "side=1 env.observation.absolute_ids=true" in result["commands"]["train"]
    with pytest.raises(UserError, match=r"team 1 does not learn in .*; give --side 0"):
        imported(source, "--side", 1, "--experiment", write_experiment(tmp_path))
