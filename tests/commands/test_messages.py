"""A job that cannot go on says why in one line, and text stays whole under any locale."""

import os

import numpy as np
import pytest
import torch
import yaml

from hmp_pl.commands.main import reporting_errors
from tests.helpers import HMP_PL, TRAIN, rows, run, tiny, train

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
FAILING = """
from hmp_pl.api import PPO, register_algorithm
import torch

class Greedy(PPO):
    def take_in(self, rollout):
        torch.empty(2**60, dtype=torch.uint8)

register_algorithm("greedy", Greedy)
"""


def on_a_full_gpu(size):
    raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to allocate {size} bytes.\nGPU 0 has")


@pytest.mark.parametrize("allocate", [torch.empty, np.empty, bytearray, on_a_full_gpu])
def test_running_out_of_memory_is_one_line(capsys, allocate):
    with pytest.raises(SystemExit, match=r"^1$"), reporting_errors():
        allocate(2**58)

    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: out of memory")
    assert ("GPU" in line) == (allocate is on_a_full_gpu)


def test_other_errors_of_torch_keep_their_traceback():
    with pytest.raises(RuntimeError, match="must match"), reporting_errors():
        torch.zeros(2) + torch.zeros(3)


def test_a_network_that_cannot_read_the_realm_says_so(tmp_path):
    done = run([*TRAIN, "env=realm", "model=relative", "env.num_envs=1", "threads=1"], tmp_path)

    (line,) = done.stderr.splitlines()
    assert line.startswith("error: model=relative needs an environment with positions")


def test_a_study_in_which_no_trial_finishes_says_so(tmp_path):
    (tmp_path / "plugin.py").write_text(FAILING)
    line = tiny("sweep=optuna", "hydra.sweeper.n_trials=2", "algo=greedy", "logger=none")

    done = run([*TRAIN, *line], tmp_path, env=os.environ | {"HMP_PL_PLUGINS": "plugin.py"})

    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "Job 1 failed: out of memory" in done.stderr
    assert done.stderr.splitlines()[-1].startswith("error: no trial of the study finished")


def test_a_study_searches_the_keys_of_its_own_algorithm(tmp_path):
    line = ["sweep=optuna", "hydra.sweeper.n_trials=1", "env=two_step", "max_updates=1", "logger=none", "threads=1"]

    done = run([*TRAIN, *line, "run_dir=study"], tmp_path)

    assert done.returncode == 0, done.stderr
    best = yaml.safe_load((tmp_path / "study" / "optimization_results.yaml").read_bytes())["best_params"]
    assert best.keys() == {"algo.learning_rate", "algo.td_lambda", "algo.final_epsilon"}


def test_utf8_is_read_written_and_printed_under_an_ascii_locale(tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment" / "mine.yaml").write_text("# @package _global_\nrun_dir: 实验/é\n", encoding="utf-8")
    line = ["env=two_step", "max_updates=1", "logger=none", "threads=1", "logger.name='größe'"]
    options = {"env": os.environ | ASCII_LOCALE, "afresh": True, "encoding": "utf-8"}

    done = run([*HMP_PL, "train", "--config-dir", ".", "experiment=mine", *line], tmp_path, **options)

    assert done.returncode == 0, done.stderr
    assert "实验/é" in done.stdout
    assert yaml.safe_load((tmp_path / "实验" / "é" / "config.yaml").read_bytes())["logger"]["name"] == "größe"


def test_a_terminal_that_lacks_a_character_gets_its_escape(tmp_path):
    line = [*TRAIN, "logger.name='实'", "--cfg", "job"]
    done = run(line, tmp_path, afresh=True, env=os.environ | {"PYTHONIOENCODING": "latin-1"})
    assert "name: \\u5b9e" in done.stdout


def test_paths_start_where_they_were_typed_though_hydra_changes_folder(tmp_path):
    train(tmp_path / "first", "max_updates=1")
    line = tiny("init_from=first", "opponent=frozen", "opponent.players=first", "max_updates=1", "logger=none")

    swept = run([*TRAIN, "-m", *line, "hydra.job.chdir=true", "run_dir=sweep"], tmp_path)
    resumed = run([*TRAIN, "resume=sweep/0", "max_updates=2", "hydra.job.chdir=true", "hydra.run.dir=away"], tmp_path)

    assert (swept.returncode, resumed.returncode) == (0, 0), swept.stderr + resumed.stderr
    assert f"eval {tmp_path / 'sweep' / '0'}" in swept.stdout
    assert rows(tmp_path / "sweep" / "0")[-1]["update"] == 2
