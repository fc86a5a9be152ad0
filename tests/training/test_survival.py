"""A run survives the way that clusters and people treat it."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest
import yaml

from hmp_pl.runs import folder as run_folder
from hmp_pl.runs.folder import FolderLost, RunFolder
from hmp_pl.system import files
from tests.forked import Command
from tests.helpers import TRAIN, differences, load, rows, run, tiny, train, training_state, wait_for

ENDLESS = tiny("run_dir=run", "max_env_steps=null", "logger=none", "checkpoint.every_seconds=1000")
AUTO = [*TRAIN, *tiny("resume=auto", "run_dir=run", "max_updates=6", "logger=none", "checkpoint.every_seconds=0.1")]


def updates(folder):
    return len(rows(folder)) if (folder / "metrics.jsonl").exists() else 0


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def endless(tmp_path):
    job = Command([TRAIN[1], *ENDLESS, "evaluation.every_env_steps=1e9"], tmp_path)
    wait_for(lambda: updates(tmp_path / "run") >= 2, job)
    yield job
    job.kill()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return training_state(train(tmp_path_factory.mktemp("unbroken"), "max_updates=6"))


@pytest.mark.parametrize("how", ["moved", "deleted", "emptied"])
def test_a_job_never_writes_to_a_new_run_that_took_its_folders_name(tmp_path, endless, how):
    folder = tmp_path / "run"
    endless.send_signal(signal.SIGSTOP)
    if how == "moved":
        folder.rename(tmp_path / "old")
    else:
        for path in [folder] if how == "deleted" else list(folder.iterdir()):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    new = contents(train(folder, "seed=7", "max_updates=1"))

    endless.send_signal(signal.SIGCONT)
    done = endless.finish()

    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert contents(folder) == new
    if how == "moved":
        assert "was moved" in done.stderr
        assert load(tmp_path / "old")["hmp_pl"]["update"] == updates(tmp_path / "old")


@pytest.mark.parametrize("writer", [files, run_folder], ids=["file", "log"])
def test_a_write_that_stalls_while_a_new_run_takes_the_folder_does_not_reach_it(tmp_path, monkeypatch, writer):
    old, new, real_open = RunFolder(tmp_path), RunFolder(tmp_path), files.open_within

    def open_after_a_stall(*arguments):
        (tmp_path / ".lock").unlink()
        with new.claim():
            new.metrics.write_bytes(b"the new run's")
        return real_open(*arguments)

    monkeypatch.setattr(writer, "open_within", open_after_a_stall)
    with old.claim(), pytest.raises(FolderLost):
        old.write(old.metrics, b"the old run's") if writer is files else old.append(old.metrics, {"update": 1})

    assert {file.name: content for file, content in contents(tmp_path).items() if file.name != ".lock"} == {
        "metrics.jsonl": b"the new run's"
    }


@pytest.mark.parametrize("names", [["SIGHUP", "SIGHUP"], ["SIGUSR1", "SIGTERM"], ["SIGUSR2"]], ids="+".join)
def test_a_closed_terminal_and_a_schedulers_warnings_save(tmp_path, endless, names):
    endless.send_signal(signal.SIGSTOP)
    for name in names:
        endless.send_signal(signal.Signals[name])
    endless.send_signal(signal.SIGCONT)

    assert endless.finish().returncode - 128 in [signal.Signals[name] for name in names]
    assert load(tmp_path / "run")["hmp_pl"]["update"] == updates(tmp_path / "run")


def test_under_nohup_a_hang_up_stays_ignored(tmp_path):
    with subprocess.Popen(["nohup", *TRAIN, *ENDLESS], cwd=tmp_path, stdout=subprocess.DEVNULL) as job:
        try:
            wait_for(lambda: updates(tmp_path / "run"), job)
            job.send_signal(signal.SIGHUP)
            before = updates(tmp_path / "run")
            wait_for(lambda: updates(tmp_path / "run") > before + 3, job)
        finally:
            job.terminate()
    assert job.returncode == 128 + signal.SIGTERM


def test_the_same_line_ends_with_an_unbroken_runs_weights_after_seeded_kills(tmp_path, unbroken):
    chance = random.Random(0)
    for seen in ("run.json", "metrics.jsonl", "checkpoints/best.ckpt", "checkpoints/update-000002.ckpt"):
        job = Command(AUTO[1:], tmp_path)
        wait_for((tmp_path / "run" / seen).exists, job)
        time.sleep(chance.random() * 0.01)
        job.kill()

    assert run(AUTO, tmp_path).returncode == 0
    assert differences(training_state(tmp_path / "run"), unbroken) == []
    assert [row["update"] for row in rows(tmp_path / "run")] == [1, 2, 3, 4, 5, 6]
    assert "Nothing to do" in run(AUTO, tmp_path).stderr


@pytest.mark.parametrize("lost", ["last.ckpt", "*.ckpt"])
def test_resume_auto_works_from_what_a_kill_before_the_first_last_ckpt_left(tmp_path, unbroken, lost):
    for file in (train(tmp_path / "run", "max_updates=1") / "checkpoints").glob(lost):
        file.unlink()

    assert run(AUTO, tmp_path).returncode == 0
    assert differences(training_state(tmp_path / "run"), unbroken) == []
    assert updates(tmp_path / "run") == 6


def test_metrics_without_checkpoints_are_kept_when_a_run_starts_again(tmp_path):
    old = rows(train(tmp_path / "run", "seed=5", "max_updates=3"))
    shutil.rmtree(tmp_path / "run" / "checkpoints")

    assert run([word for word in AUTO if word != "resume=auto"], tmp_path).returncode == 2
    assert run(AUTO, tmp_path).returncode == 0
    assert [rows(kept) for kept in (tmp_path / "run" / "superseded").iterdir()] == [old]


def test_repeating_the_line_keeps_what_was_tuned_and_refuses_another_run(tmp_path):
    line = [*AUTO, "algo.entropy=0.02"]
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "tune.yaml").write_text("algo.entropy: 0.5\nstop: true\n")

    assert [run(line, tmp_path).returncode for _ in range(2)] == [0, 0]

    assert yaml.safe_load((tmp_path / "run" / "config.yaml").read_text())["algo"]["entropy"] == 0.5
    assert updates(tmp_path / "run") == 6
    assert "cannot change" in run([*line, "seed=3"], tmp_path).stderr
    assert "needs run_dir" in run([*TRAIN, "resume=auto"], tmp_path).stderr


def test_under_submitit_a_requeued_job_continues_and_a_cancelled_one_has_no_score(tmp_path):
    (tmp_path / "pid.py").write_text("import os\nopen('pids', 'a').write(f'{os.getpid()}\\n')\n")
    folder, command = tmp_path / "run" / "0", [*TRAIN, "-m", "hydra/launcher=submitit_local", *ENDLESS]

    def signal_the_job(number):
        os.kill(int((tmp_path / "pids").read_text().split()[-1]), number)

    options = {"env": os.environ | {"HMP_PL_PLUGINS": "pid.py"}, "stderr": subprocess.PIPE, "process_group": 0}
    with subprocess.Popen(command, cwd=tmp_path, text=True, **options) as sweep:
        try:
            wait_for(lambda: updates(folder) >= 2, sweep)
            signal_the_job(signal.SIGUSR2)
            wait_for((folder / "provenance" / "launch-2.json").exists, sweep)
            saved = load(folder)["hmp_pl"]["update"]
            wait_for(lambda: updates(folder) > saved, sweep)
            signal_the_job(signal.SIGTERM)
            _, errors = sweep.communicate(timeout=200)
        finally:
            if sweep.poll() is None:
                os.killpg(sweep.pid, signal.SIGKILL)

    assert (sweep.returncode, "stopped by SIGTERM, and has no score" in errors) == (1, True), errors
    assert saved >= 2
    assert [row["update"] for row in rows(folder)] == list(range(1, load(folder)["hmp_pl"]["update"] + 1))


HANGS = """
import itertools, pathlib, time
from mpe2 import simple_spread_v4

def parallel_env():
    env, calls = simple_spread_v4.parallel_env(), itertools.count()
    step = env.step
    def hanging(actions):
        if next(calls) == 150:
            pathlib.Path("hung").touch()
            time.sleep(1e6)
        return step(actions)
    env.step = hanging
    return env
"""


@pytest.mark.parametrize(("limit", "workers"), [(1, 0), (1000, 1)], ids=["by its time limit", "by SIGTERM"])
def test_a_hung_step_ends_in_a_stop_that_loses_no_update(tmp_path, limit, workers):
    (tmp_path / "hangs.py").write_text(HANGS)
    game = [
        "env=pettingzoo",
        "env.id=hangs",
        "env.teams=together",
        f"env.step_timeout={limit}",
        f"env.workers={workers}",
    ]
    (tmp_path / "hurry.py").write_text("from hmp_pl.envs.outside import patience\npatience._HURRIED_SECONDS = 1\n")
    line = [TRAIN[1], *game, "env.num_envs=1", "rollout.steps=40", "logger=none", "run_dir=run"]
    job = Command(line, tmp_path, os.environ | {"HMP_PL_PLUGINS": "hurry.py"})
    wait_for((tmp_path / "hung").exists, job)
    if workers:
        job.send_signal(signal.SIGTERM)

    done = job.finish()

    assert (done.returncode, "step() of world 0" in done.stderr) == (1, True), done.stderr
    assert load(tmp_path / "run")["hmp_pl"]["update"] == updates(tmp_path / "run") == 3


def test_a_hang_in_an_evaluation_keeps_the_update_before_it(tmp_path):
    (tmp_path / "hangs.py").write_text(HANGS)
    game = ["env=pettingzoo", "env.id=hangs", "env.teams=together", "env.step_timeout=1", "env.num_envs=1"]

    done = run([*TRAIN, *game, "rollout.steps=40", "max_updates=1", "logger=none", "run_dir=run"], tmp_path)

    assert (done.returncode, load(tmp_path / "run")["hmp_pl"]["update"], updates(tmp_path / "run")) == (1, 1, 1)


def test_resume_auto_follows_the_users_files_and_keeps_a_budget_that_was_raised(tmp_path):
    def attempt(text, *more):
        (tmp_path / "experiment" / "mine.yaml").write_text(f"# @package _global_\n{text}")
        line = [word for word in AUTO if word != "max_updates=6"]
        return run([*line, "--config-dir", ".", *(more or ["experiment=mine"])], tmp_path)

    (tmp_path / "experiment").mkdir()
    assert [attempt(f"seed: 1\nmax_updates: {budget}").returncode for budget in (1, 2)] == [0, 0]
    assert run([*TRAIN, "resume=run", "max_updates=3"], tmp_path).returncode == 0

    assert "Nothing to do" in attempt("seed: 1\nmax_updates: 2").stderr
    assert "the run has seed=1" in attempt("seed: 7\nmax_updates: 4").stderr
    assert "keeps its own seed=1" in attempt("", "max_updates=4").stderr
    assert updates(tmp_path / "run") == 4


def test_a_sweeps_job_never_continues_a_run_with_other_settings(tmp_path):
    def sweep(*overrides):
        return run([*TRAIN, "-m", *tiny("resume=auto", "logger=none", *overrides)], tmp_path)

    assert "needs run_dir" in sweep("max_updates=1").stderr
    assert [sweep("run_dir=s", "algo.clip=0.1", f"max_updates={budget}").returncode for budget in (1, 2)] == [0, 0]

    assert "the run has algo.clip=0.1" in sweep("run_dir=s", "algo.clip=0.3", "max_updates=3").stderr
    assert updates(tmp_path / "s" / "0") == 2
