import os
import signal
import subprocess
import sys
import time

import pytest
import yaml
from omegaconf import OmegaConf

from hmp_pl.commands import sweeping
from tests.helpers import ROOT, TRAIN, load, rows, tiny
from tests.scaling.jobs import SHORT

PLUGIN = {"HMP_PL_PLUGINS": str(ROOT / "examples" / "scripted_team.py")}
SWEEP = ("-m", *tiny(*SHORT, "logger=none", "opponent.name=finish_off", "threads=2"))


def threads(folder):
    return yaml.safe_load((folder / "config.yaml").read_text())["threads"]


@pytest.mark.parametrize(
    ("launcher", "sweeper", "expected"),
    [
        ({"_target_": "x.BasicLauncher"}, {}, None),
        ({"_target_": "x.JoblibLauncher", "n_jobs": 1}, {}, None),
        ({"_target_": "x.JoblibLauncher", "n_jobs": 4}, {}, 4),
        ({"_target_": "x.JoblibLauncher", "n_jobs": -1}, {}, 6),
        ({"_target_": "x.JoblibLauncher", "n_jobs": -4}, {}, 5),
        ({"_target_": "x.JoblibLauncher", "n_jobs": -1}, {"n_trials": 20, "n_jobs": 7}, 7),
        ({"_target_": "x.LocalLauncher"}, {"max_batch_size": 3}, 3),
        ({"_target_": "x.SlurmLauncher"}, {}, 1),
    ],
)
def test_how_many_of_six_jobs_share_a_machine_of_eight_cores(monkeypatch, launcher, sweeper, expected):
    monkeypatch.setattr(sweeping, "available_cores", lambda: 8)
    assert sweeping.jobs_at_once(OmegaConf.create({"launcher": launcher, "sweeper": sweeper}), 6) == expected


def test_joblib_jobs_share_the_threads_and_all_save_on_ctrl_c(tmp_path):
    """Not forked: a child of `multiprocessing` would wait at its exit for joblib's idle workers."""
    command = [*TRAIN, *SWEEP, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "seed=0,1,2", "max_env_steps=null"]
    log, deadline = tmp_path / "stderr", time.monotonic() + 300
    with log.open("w") as stderr:
        process = subprocess.Popen(command, cwd=tmp_path, env=PLUGIN | os.environ, stderr=stderr, process_group=0)
    try:
        while len(list(tmp_path.glob("outputs/*/*/metrics.jsonl"))) < 2:
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGINT)  # the whole group, as a terminal does
        process.wait(60)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)

    assert (process.returncode, "Traceback" in log.read_text()) == (128 + signal.SIGINT, False), log.read_text()
    (sweep,) = (tmp_path / "outputs").iterdir()
    for folder in (sweep / "0", sweep / "1"):
        assert (threads(folder), load(folder)["hmp_pl"]["update"]) == (1, len(rows(folder)))
    assert not (sweep / "2" / "config.yaml").exists()


def test_ctrl_c_is_relayed_and_spares_a_launchers_own_processes(tmp_path):
    program = """
import os, signal, subprocess, sys, time
from pathlib import Path
from hmp_pl.commands.sweeping import SpreadSweep

SpreadSweep.begin(2, Path())
controller = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
os.killpg(0, signal.SIGINT)
while SpreadSweep.current().signal() != signal.SIGINT:
    time.sleep(0.01)
controller.communicate(b"go on")
sys.exit(controller.returncode)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path, process_group=0, timeout=60).returncode == 0
