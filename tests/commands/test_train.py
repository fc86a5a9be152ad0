import json
import os
import sys

import pytest
import yaml
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

from hmp_pl.commands.composition import group_options, load_config
from hmp_pl.commands.resuming import resumed_config
from hmp_pl.errors import UserError
from tests.helpers import HMP_PL, ROOT, TRAIN, load, rows, run, tiny
from tests.wandb_files import wandb_runs


def test_a_sweep_gives_a_folder_and_a_wandb_run_for_each_job(tmp_path):
    small = [
        "env.num_envs=8",
        "rollout.steps=16",
        "env.max_steps=24",
        "evaluation.episodes=8",
        "logger.matrix_episodes=2",
    ]
    done = run([*TRAIN, "-m", "seed=0,1", "algo=hete_league,ppo_ma", "max_updates=2", *small], tmp_path)

    assert done.returncode == 0, done.stderr
    (sweep,) = (tmp_path / "outputs").iterdir()
    jobs = {}
    for folder in (sweep / str(number) for number in range(4)):
        (logged,) = wandb_runs(folder)
        jobs[logged.id] = (logged.config["seed"], logged.config["algo"]["name"])
        assert logged.exit_codes == [0]
        assert {metric.step_metric for metric in logged.metrics if metric.glob_name == "*"} == {"env_steps"}
        for key in ("env_steps", "loss/entropy"):
            assert [row[key] for row in logged.history] == [row[key] for row in rows(folder)]
        assert len(logged.history) == 2
    assert sorted(jobs.values()) == [(0, "hete_league"), (0, "ppo_ma"), (1, "hete_league"), (1, "ppo_ma")]


def test_wandb_gets_tables_and_replays_and_keeps_its_id_over_a_resume(tmp_path):
    keyless = {name: value for name, value in os.environ.items() if name != "WANDB_MODE"} | {"NETRC": os.devnull}
    extras = ("logger.replay_every_env_steps=256", "logger.matrix_episodes=2")
    first = run([*HMP_PL, "train", *tiny("max_updates=2", "run_dir=run", *extras)], tmp_path, env=keyless)
    second = run([*HMP_PL, "train", "resume=run", "max_updates=3"], tmp_path)

    assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
    assert "W&B is offline" in first.stderr
    before, after = wandb_runs(tmp_path / "run")
    assert before.id == after.id == json.loads((tmp_path / "run" / "run.json").read_text())["run_id"]
    assert [row["update"] for row in before.history + after.history if "update" in row] == [1, 2, 3]
    assert any(key.startswith("lineup/") for row in before.history for key in row)
    (members, *_), (matrix,) = (
        sorted(before.files.glob(f"media/table/{name}/*.json")) for name in ("league", "matrix")
    )
    assert json.loads(members.read_text())["data"] == [[1, rows(tmp_path / "run")[0]["eval/win_rate"], 128]]
    assert len(json.loads(matrix.read_text())["columns"]) == 2 + 2**3
    assert len(list(before.files.glob("media/html/**/*.html"))) == 1


def test_the_wandb_sweep_file_runs_as_the_agent_would_run_it(tmp_path):
    sweep = yaml.safe_load((ROOT / "examples" / "wandb_sweep.yaml").read_text())
    drawn = {key: {"value": spec.get("value", spec.get("min"))} for key, spec in sweep["parameters"].items()}
    macros = {"env": [], "interpreter": [sys.executable], "program": [ROOT / sweep["program"]]}
    macros |= create_sweep_command_args({"args": drawn})
    command = [word for macro in sweep["command"] for word in macros[macro.strip("${}")]]
    small = [override for override in tiny("max_updates=1", "run_dir=run") if not override.startswith("horizon")]

    done = run([*command, *small], tmp_path, env=os.environ | {"WANDB_SWEEP_ID": "sweep", "WANDB_RUN_ID": "chosen"})

    assert done.returncode == 0, done.stderr
    (logged,) = wandb_runs(tmp_path / "run")
    assert logged.id == json.loads((tmp_path / "run" / "run.json").read_text())["run_id"] == "chosen"
    assert logged.config["algo"]["learning_rate"] == drawn["algo.learning_rate"]["value"]
    assert any(sweep["metric"]["name"] in row for row in logged.history)


def test_optuna_gets_an_objective_from_every_trial(tmp_path):
    overrides = tiny("max_updates=1", "run_dir=search", "logger=none", "evaluation.every_env_steps=100000")

    done = run([*TRAIN, "sweep=optuna", "hydra.sweeper.n_trials=2", *overrides], tmp_path)

    assert done.returncode == 0, done.stderr
    result = yaml.safe_load((tmp_path / "search" / "optimization_results.yaml").read_text())
    tried = [rows(tmp_path / "search" / trial)[0]["schedule/learning_rate"] for trial in "01"]
    assert len(set(tried)) == 2
    assert result["best_params"]["algo.learning_rate"] in tried
    assert f"Best win rate: {result['best_value']:.3f}" in done.stdout


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("algo.entropi=1", "unknown key 'algo.entropi'; did you mean 'algo.entropy'"),
        ("+algo.entropi=1", "unknown key 'algo.entropi'; did you mean 'algo.entropy'"),
        ("++model.depth=1", "unknown key 'model.depth'"),
        ("+speed=1", "unknown key 'speed'"),
        ("+env.assumptions.gravty=1", "did you mean 'env.assumptions.gravity'"),
        ("env.assumptions.gravty=1", "did you mean 'env.assumptions.gravity'"),
        ("env.reward.kil=1", "did you mean 'env.reward.kill'"),
        ("env=uhmap_adversarial", "did you mean 'uhmap_adversial'"),
        ("opponent.name=nobody", "unknown script 'nobody'"),
        ("algo.gamma=1.5", "algo.gamma=1.5: should be less than or equal to 1"),
        ("algo.learning_rate=nan", "algo.learning_rate=nan"),
        ("algo.learning_rate=true", "algo.learning_rate: should be a number"),
        ("model.width=0", "model.width=0"),
        ("horizon_env_steps=soon", "horizon_env_steps='soon'"),
        ("max_updates=2.5", "max_updates=2.5"),
        ("env.num_envs=0", "env.num_envs=0"),
        ("rollout.steps=100000", "too many for one update"),
        ("algo.minibatches=100000", "more than the env steps"),
        ("env.teams=[[],[laser]]", "team 0 has 0 units"),
        ("env.teams=[[tank],[laser]]", "unknown unit 'tank'"),
        ("~algo.clip", "algo.clip is missing"),
        ("logger=null", "write logger=none"),
        ("seed", "cannot read 'seed'"),
    ],
)
def test_a_mistake_in_the_config_names_its_cause(override, message):
    with pytest.raises(UserError, match=message):
        load_config([override])


@pytest.mark.parametrize(
    "arguments",
    [
        *(["algo.typo=1"], ["+algo.typo=1"], ["-m", "algo.gamma=0.9,7"], ["-m", "resume=.,no"], ["resume=nowhere"]),
        ["-m", "opponent=frozen", "opponent.players=idle,nowhere"],
        ["-m", "algo=vdn,mappo", "algo.td_lambda=0.5"],
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(tmp_path, arguments):
    done = run([*TRAIN, *arguments], tmp_path)

    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")


def test_a_sweep_over_groups_takes_keys_that_their_defaults_lack(tmp_path):
    small = ["env=two_step", "logger=none", "max_updates=1", "run_dir=sweep"]
    groups = ["algo=vdn,qmix", "algo.td_lambda=0.5", "model=choice(recurrent)", "model.sequence_steps=2"]

    done = run([*TRAIN, "-m", *groups, *small], tmp_path)

    assert done.returncode == 0, done.stderr
    for number, name in enumerate(["vdn", "qmix"]):
        config = load(tmp_path / "sweep" / str(number))["hmp_pl"]["config"]
        assert (config["algo"]["name"], config["algo"]["td_lambda"]) == (name, 0.5)
        assert config["model"]["sequence_steps"] == 2


@pytest.mark.parametrize("group", ["env", "opponent", "algo", "model"])
def test_every_listed_option_is_a_valid_config(group):
    for name, description in group_options(group).items():
        assert description
        needed = {
            "frozen": ["opponent.players=idle"],
            "custom": ["model.name=custom"],
            "pettingzoo": ["env.id=pettingzoo"],
            "gymnasium": ["env.id=gymnasium"],
            **{one: ["env.id=any", f"env.name={one}"] for one in ("batched", "vmas", "smax")},
        }
        assert getattr(load_config([f"{group}={name}", *needed.get(name, [])]), group).name == name


def test_large_numbers_may_be_written_with_an_exponent():
    config = load_config(["horizon_env_steps=1e6"])
    assert (config.max_env_steps, config.evaluation.every_env_steps) == (1_000_000, 40_000)


def test_a_resume_may_repeat_its_first_command_and_raise_a_budget():
    first = ["experiment=published", "algo=ppo_ma", "seed=3", "algo.passes=2"]
    saved = load_config([*first, "max_updates=5", "threads=1"])

    for overrides in (["max_updates=9"], ["env.num_envs=128", "max_updates=9"], [*first, "max_updates=9"]):
        assert resumed_config(saved, load_config(overrides), overrides) == saved.with_values({"max_updates": 9})
    for override in ("seed=0", "algo=hete_league", "env=uhmap_huge", "league=teammates", "horizon_env_steps=5"):
        with pytest.raises(UserError, match="cannot change"):
            resumed_config(saved, load_config([override]), [override])


def test_a_users_experiment_file_may_have_a_bom_and_crlf(tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment" / "mine.yaml").write_bytes(b"\xef\xbb\xbf# @package _global_\r\nseed:  77\r\n")
    (tmp_path / "experiment" / "headless.yaml").write_text("seed: 77")

    shown = run([*TRAIN, "threads=1", "--config-dir", ".", "experiment=mine", "--cfg", "job"], tmp_path)

    assert yaml.safe_load(shown.stdout)["seed"] == 77
    with pytest.raises(UserError, match="must start with the line"):
        load_config([f"hydra.searchpath=['file://{tmp_path}']", "experiment=headless"])
