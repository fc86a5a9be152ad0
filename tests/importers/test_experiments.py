"""What an imported experiment means."""

import json
import re

import pytest

from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.errors import UserError
from hmp_pl.importers.experiment import read_experiment
from hmp_pl.importers.options import INJECTED, SECTIONS
from hmp_pl.importers.sections import split_prefix
from hmp_pl.runs import trust
from tests.helpers import ROOT
from tests.importers.samples import (
    CAR,
    CORE,
    DRONE,
    HLT,
    HLT_TEAM,
    LASER,
    PPO,
    PPO_TEAM,
    PYMARL,
    RESONANCE,
    ROSTER,
    SCENARIO,
    SCRIPT_TEAM,
    agents,
    config_of,
    imported,
    write_experiment,
)


def read(tmp_path, changes):
    return read_experiment(write_experiment(tmp_path, changes))


def reasons(experiment):
    return {fate.key: fate.reason for fate in experiment.fates if fate.reason}


def test_settings_carry_over(tmp_path):
    changes = {
        CORE: {"num_threads": "16", "max_n_episode": 1e4, "test_interval": 320, "seed": 2**62 + 1, "device": "cuda:1"},
        SCENARIO: {"MaxEpisodeStep": 99, "StepGameTime": 1, "TimeDilation": 32, "UhmapVersion": 3.8},
        HLT: {
            "train_traj_needed": 64,
            "lr": "3e-4",
            "tau": 0.9,
            "hete_n_net_placeholder": 3,
            "hete_n_alive_frontend": 2,
            "hete_same_prob": 0.2,
            "hete_lasted_n": 3,
            "hete_exclude_zero_wr": "true",
            "policy_resonance": "True",
        },
        RESONANCE: {"resonance_start_at_update": 2, "yita_shift_method": "-cos", "yita_shift_cycle": 10},
    }
    result = imported(write_experiment(tmp_path, changes))
    config = config_of(result)

    # An episode counts as 50 env steps, so an update is 3,200.
    assert (config.env.num_envs, config.rollout.steps, config.horizon_env_steps) == (16, 200, 500_000)
    assert (config.evaluation.every_env_steps, config.evaluation.episodes) == (16_000, 4)
    resonance, league, env = config.algo.resonance, config.league, config.env
    assert (resonance.enabled, resonance.schedule) == (True, "cos")
    assert (resonance.start_env_steps, resonance.cycle_env_steps) == (6_400, 32_000)
    assert (config.algo.learning_rate, config.algo.gae_lambda, config.algo.passes) == (3e-4, 0.9, 2)
    assert (league.capacity, league.frontier_types, league.frontier_prob, league.newest) == (2, 2, 0.2, 3)
    assert league.exclude_zero
    assert (env.name, env.max_steps, env.step_seconds) == ("uhmap_large_scale", 99, 1)
    assert (env.unreal.time_dilation, env.unreal.version) == (32, "3.8")
    assert (config.seed, config.logger.name, config.trainer.accelerator) == (2**62 + 1, "sample", "auto")
    assert "CUDA_VISIBLE_DEVICES=1" in " ".join(result["notes"])
    assert not TaskEnv(env).engine.traits["dodge_bonus"].any()


@pytest.mark.parametrize(
    ("version", "binary", "rules", "note"),
    [
        (None, "", "3.5", "3.5, the task's own"),
        (None, "/hmp/Version3.10/UHMPServer.sh", "3.10", "as the binary's path says"),
        ("3.8", "/hmp/Version3.10/UHMPServer.sh", "3.8", "but the binary's path says 3.10"),
        ("mine", "", "3.5", "is no version number"),
    ],
)
def test_the_native_rules_follow_the_version_that_the_file_shows(tmp_path, version, binary, rules, note):
    result = imported(write_experiment(tmp_path, {SCENARIO: {"UhmapVersion": version, "UhmapServerExe": binary}}))

    assert config_of(result).env.assumptions.version == rules
    assert note in " ".join(result["notes"])


def test_without_tests_in_training_a_run_is_evaluated_at_its_end(tmp_path):
    experiment = read(tmp_path, {CORE: {"train_time_testing": False, "test_interval": 8}})

    assert experiment.settings["evaluation.every_env_steps"] == experiment.settings["horizon_env_steps"]
    assert "test_interval" in reasons(experiment)


def test_forwarded_rewards_are_discounted_by_hmp_s_default(tmp_path):
    changes = {ROSTER: {"MAX_OBJ_NUM_ACCEPT": 0}, HLT: {"gamma_in_reward_forwarding": True}}
    assert read(tmp_path, changes).settings["algo.forward_gamma"] == 0.99


def test_a_pymarl_section_that_no_team_uses_is_passed_over(tmp_path):
    changes = {PYMARL: {"pymarl_config_injection": {"a": {}}}}
    assert "pymarl_config_injection" in reasons(read(tmp_path, changes))


def test_what_a_file_leaves_out_takes_the_defaults_of_hmp(tmp_path):
    changes = {CORE: None, HLT: None, ROSTER: None, SCENARIO: {"MaxEpisodeStep": None}}
    config = config_of(imported(write_experiment(tmp_path, changes)))

    algo, league = config.algo, config.league
    assert (config.env.num_envs, config.env.max_steps, config.env_steps_per_update) == (64, 100, 512 * 50)
    assert config.env.teams == (("laser", "missile") * 5,) * 2
    assert (config.evaluation.every_env_steps, config.evaluation.episodes) == (4 * 64 * 50, 64)
    assert (config.horizon_env_steps, config.model.name, config.model.warmup_updates) == (10_000_000, "published", 2)
    assert (algo.learning_rate, algo.entropy, algo.gamma, algo.gae_lambda) == (1e-4, 0.05, 0.99, 0.95)
    assert (algo.passes, algo.minibatches, algo.final_learning_rate_share, algo.final_entropy_share) == (16, 1, 1, 1)
    assert (league.capacity, league.frontier_types, league.frontier_prob, league.newest) == (4, 1, 0.25, 100)
    assert not any([algo.resonance.enabled, league.exclude_zero, league.keep_best, config.env.mask_dead_targets])


def test_a_ramp_reaches_its_top_after_as_many_updates_as_in_hmp(tmp_path):
    ramp = {"yita_shift_method": "slow-inc", "yita_max": 0.5, "yita_inc_per_update": 0.01, "yita_shift_cycle": 7}
    experiment = read(tmp_path, {RESONANCE: ramp})

    assert experiment.settings["algo.resonance.cycle_env_steps"] == 50 * 8 * 6
    assert "yita_shift_cycle" in reasons(experiment)


def test_a_learner_under_a_temp_prefix_reads_only_its_own_sections(tmp_path):
    changes = {
        SCENARIO: {"TEAM_NAMES": [f"TEMP.A.{PPO_TEAM}", SCRIPT_TEAM.replace("LinedAttack", "SeqFire")]},
        PPO: {"lr": 0.5, "gamma": 0.5},
        f"TEMP.A.{PPO}".replace(".py", ""): {"lr": 0.25},
    }
    result = imported(write_experiment(tmp_path, changes))
    config = config_of(result)

    assert (config.algo.name, config.league.capacity, config.opponent.name) == ("ppo_ma", 0, "seq_fire")
    assert (config.algo.learning_rate, config.algo.gamma) == (0.25, 0.99)
    unused = [entry["key"] for entry in result["no_effect"] if "uses its section" in entry["reason"]]
    assert sorted(unused) == ["gamma", "lr", "ppo_epoch", "train_traj_needed"]


def test_in_adversial_the_spawn_rule_gives_the_properties_and_the_type_the_weapon(tmp_path):
    tank = (LASER[0], "init_ground_tank")
    changes = {
        SCENARIO: {"SubTaskSelection": "UhmapAdversial", "N_AGENT_EACH_TEAM": [3, 1]},
        ROSTER.replace("LargeScale", "Adversial"): {"agent_list": agents([DRONE, LASER, tank], [CAR])},
    }
    env = config_of(imported(write_experiment(tmp_path, changes))).env

    units = [[(env.units[name].class_name, env.units[name].speed) for name in team] for team in env.teams]
    assert units == [[("RLA_UAV_Support", 900), ("RLA_CAR_Laser", 600), ("RLA_CAR_Laser", 400)], [("RLA_CAR", 600)]]


def test_every_key_is_accounted_for_and_each_mapped_one_makes_a_difference(tmp_path):
    others = {"device": "cuda", "yita_shift_method": "-cos", "n_parallel_frame": 2, "test_interval": 5}
    others |= {"UhmapVersion": "3.8", "N_TEAM": 2, "FrameRate": 25.6, "type_sel_override": False}
    others |= {"AGENT_ID_EACH_TEAM": [list(range(10)), list(range(10, 20))]}
    structural = {"SubTaskSelection", "TEAM_NAMES", "N_AGENT_EACH_TEAM", "agent_list", "env_name", "env_path"}
    base = json.loads(write_experiment(tmp_path).read_text())

    def meaning(experiment):
        return experiment.settings, experiment.test_only, experiment.tests_matrix

    unchanged = meaning(read(tmp_path, {}))
    for section in (CORE, SCENARIO, ROSTER, HLT, RESONANCE):
        for key, option in SECTIONS[split_prefix(section)[1]].items():
            if key in structural or key == "use_normalization" or option.refusal:
                continue
            old = base.get(section, {}).get(key, option.default)
            new = others.get(key, not old if isinstance(old, bool) else 1 if old is None else old * 2 or old)
            experiment = read_experiment(write_experiment(tmp_path, {section: {key: new}}), repository="unreal-map")
            (fate,) = [
                fate for fate in experiment.fates if (fate.section, fate.key) == (section.replace(".py", ""), key)
            ]
            assert bool(fate.target) != bool(fate.reason), key
            assert (meaning(experiment) != unchanged) == bool(fate.target), key


def test_the_docs_list_every_key():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "from-hmp.md").read_text(encoding="utf-8")))
    assert {key for options in (*SECTIONS.values(), *INJECTED.values()) for key in options} - named == set()


def test_an_absent_binary_and_checkpoint_are_named_and_the_experiment_still_runs(tmp_path):
    changes = {
        CORE: {"test_only": True},
        SCENARIO: {"UhmapServerExe": str(tmp_path / "UHMPServer.sh")},
        HLT: {"load_checkpoint": True, "load_specific_checkpoint": "old.pt", "policy_matrix_testing": True},
    }
    result = imported(write_experiment(tmp_path, changes))
    config, notes = config_of(result), " ".join(result["notes"])

    assert (config.env.backend, config.init_from) == ("native", None)
    for expected in ("UHMPServer.sh' is absent", "env.backend=unreal", "ZHECKPOINT/sample/old.pt' is absent"):
        assert expected in notes
    assert "`hmp-pl eval RUN --episodes 4` and `hmp-pl matrix RUN --episodes 4`" in notes


@pytest.mark.parametrize(
    ("present", "named", "backend"),
    [
        ("LinuxServer/UHMPServer.sh", "WindowsServer/UHMPServer.exe", "unreal"),
        ("bin/rm", "bin/rm", "native"),
    ],
    ids=["other system", "not a build"],
)
def test_only_an_unreal_build_that_is_present_is_used(tmp_path, present, named, backend):
    (tmp_path / present).parent.mkdir()
    (tmp_path / present).touch()
    with trust.allowing([f"env.unreal.executable={tmp_path / present}"]):
        env = config_of(imported(write_experiment(tmp_path, {SCENARIO: {"UhmapServerExe": str(tmp_path / named)}}))).env

    assert (env.backend, env.unreal.executable) == (backend, str(tmp_path / present) if backend == "unreal" else None)


@pytest.mark.parametrize("editor", [False, True])
def test_a_file_chooses_no_program_and_no_host(tmp_path, editor):
    (program := tmp_path / "UHMPServer.sh").touch()
    with trust.allowing(["env.unreal.executable=/another/UHMPServer.sh"]):
        result = imported(
            write_experiment(tmp_path, {SCENARIO: {"UhmapServerExe": str(program), "UElink2editor": editor}})
        )
    env = config_of(result).env

    assert (env.backend, env.unreal.executable, env.unreal.address) == ("native", None, None)
    assert editor or f"--allow env.unreal.executable={program}" in " ".join(result["notes"])


def test_an_editor_link_waits_to_be_asked_for(tmp_path):
    experiment = read(tmp_path, {SCENARIO: {"UElink2editor": "True", "UhmapPort": 5}})

    assert experiment.settings["env.backend"] == "native"
    assert "env.backend=unreal env.unreal.address=127.0.0.1:5 env.num_envs=1" in " ".join(experiment.notes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {SCENARIO: {"SubTaskSelection": "UhmapChess", "TEAM_NAMES": [PPO_TEAM, "TEMP.ALGORITHM.mine->A"]}},
            "task 'UhmapChess'.*\n.*controller 'ALGORITHM.mine->A'",
        ),
        ({SCENARIO: {"TEAM_NAMES": [HLT_TEAM, "ALGORITHM.mine->Mine"]}}, "controller 'ALGORITHM.mine->Mine'"),
        ({SCENARIO: {"TEAM_NAMES": [HLT_TEAM, HLT_TEAM]}}, "names one learner twice; put TEMP"),
        ({SCENARIO: {"TEAM_NAMES": [HLT_TEAM, PPO_TEAM]}, CORE: {"interested_team": 2}}, "should be 0 or 1"),
        (
            {SCENARIO: {"TEAM_NAMES": [HLT_TEAM, PPO_TEAM]}, PPO: {"lr": -1}},
            r"opponent.algo.learning_rate=-1.0: should be greater than 0 \(from lr\)",
        ),
        ({SCENARIO: {"TEAM_NAMES": [HLT_TEAM]}}, "two teams, and names 1"),
        ({SCENARIO: {"N_AGENT_EACH_TEAM": [100, 100]}}, r"\[100, 100\], but agent_list has teams of \[10, 10\]"),
        ({SCENARIO: {"TimeDilation": 128}}, r"cannot run at 128.*\(from TimeDilation\)"),
        ({SCENARIO: None}, "has no section MISSION"),
        ({CORE: {"env_name": "sc2"}}, "env_name='sc2'"),
        ({CORE: {"num_threads": 1.5}}, "num_threads=1.5: should be a whole number"),
        ({SCENARIO: {"MaxEpisodeStep": 1e308}}, "should be a whole number up to"),
        ({CORE: {"num_threads": 0}}, "num_threads=0: should be greater than 0"),
        ({CORE: {"test_only": "yes"}}, "test_only='yes': should be true or false"),
        ({CORE: {"device": "tpu"}}, "device='tpu'"),
        ({CORE.replace(".py", ""): {"seed": 8}}, "gives seed twice"),
        ({"config.py->GlobalConfg": {}}, "unknown section .*did you mean 'config->GlobalConfig'"),
        ({HLT: {"ppo_epochs": 3}}, "unknown key 'ppo_epochs'; did you mean 'ppo_epoch'"),
        ({PPO: {"hete_same_prob": 1}}, "unknown key 'hete_same_prob'"),
        ({HLT: {"lr": "nan"}}, "lr='nan': should be a number"),
        ({HLT: {"lr": float("nan")}}, "lr=nan: should be a number"),
        ({HLT: {"lr": -1}}, r"algo.learning_rate=-1.0: should be greater than 0 \(from lr\)"),
        ({HLT: {"use_normalization": "False"}}, "use_normalization is false"),
        ({RESONANCE: {"yita_shift_method": "tan"}}, "unknown yita_shift_method 'tan'"),
        ({ROSTER: {"agent_list": agents([("RLA_CAT", "init_ground")])}}, r"agent_list\[0\].*did you mean 'RLA_CAR'"),
        ({SCENARIO: {"UhmapVersion": 3.10}}, "3.10 cannot be told from 3.1"),
        ({SCENARIO: {"FrameRate": 30}}, "changes the length of the game's tick"),
        ({SCENARIO: {"RewardAsUnity": "False"}}, "RewardAsUnity=false .* a team shares one reward"),
        ({SCENARIO: {"AGENT_ID_EACH_TEAM": [[1], [0]]}}, "AGENT_ID_EACH_TEAM hands out"),
        ({HLT: {"n_pieces_batch_division": 4}}, "splits the batch"),
        ({HLT: {"type_sel_override": True}}, "fixes the unit types that learn"),
        ({ROSTER: {"N_Carrier": 2}}, "unknown key 'N_Carrier'"),
        ({ROSTER: {"agent_list": agents([(CAR[0], "init_ground_tank")])}}, "has no init_fn_name 'init_ground_tank'"),
        ({ROSTER: {"agent_list": agents([CAR], [CAR])[::-1]}}, "all of team 0 and then all of team 1"),
        ({ROSTER: {"agent_list": [agents([CAR])[0] | {"hp": 5}]}}, "unknown key 'hp'"),
        ({ROSTER: {"agent_list": [3]}}, "should be an object"),
    ],
)
def test_what_cannot_be_imported_is_named_and_nothing_is_written(tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        imported(write_experiment(tmp_path, changes))
    assert not (tmp_path / "out").exists()
