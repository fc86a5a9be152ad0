"""Real ranks. Each further one takes seconds to start, so one test follows a run through its life."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest
import torch

from hmp_pl.commands.composition import load_config
from hmp_pl.training.ddp import patience
from tests.envs.realm.staging import SMALL
from tests.forked import Command
from tests.helpers import ROOT, TRAIN, differences, load, rows, tiny, training_state
from tests.scaling.jobs import SELF_PLAY, SHORT, train
from tests.wandb_files import wandb_runs

pytestmark = pytest.mark.skipif(not Path("/proc/net/tcp").exists(), reason="looks at processes through /proc")

# One unclipped step an update, so that its gradient can be compared with that of one process.
# Each rank sets worlds of its own aside for a learner to play itself in, so those would not be one process's.
GAME = (
    "opponent.self_prob=0",
    *SELF_PLAY,
    "algo.minibatches=1",
    "algo.max_grad_norm=1e9",
    "checkpoint.keep_every_env_steps=1",
)


def start(folder, *arguments):
    spying = os.environ | {"HMP_PL_PLUGINS": str(ROOT / "tests" / "scaling" / "spy.py")}
    return Command([TRAIN[1], *arguments], folder, spying)


def await_update(command, run, update):
    deadline = time.monotonic() + 300
    while not (run / "checkpoints" / f"update-{update:06d}.ckpt").exists():
        assert command.poll() is None, command.output()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def listening_addresses(pid):
    held = {os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir() if link.is_socket()}  # noqa: PTH115
    lines = [line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()[1:]]
    return {line[1].partition(":")[0] for line in lines if line[3] == "0A" and f"socket:[{line[9]}]" in held}


def assert_ranks_agree(run):
    first, second = (torch.load(run / f"rank{rank}-update{len(rows(run))}.pt") for rank in range(2))
    assert differences(first["shared"], second["shared"]) == []
    assert first["shared"]["league/0"]["members"]
    assert not torch.equal(first["actions"], second["actions"])
    assert [row["update"] for row in rows(run)] == list(range(1, load(run)["hmp_pl"]["update"] + 1))
    assert len(wandb_runs(run)) == 1


def assert_same_first_step(run, alone):
    """`alone` is one process that has made one gradient step, on the same data. Adam's moment holds its gradient."""
    update = len(rows(alone))
    ours, theirs = (load(one, f"update-{update:06d}.ckpt")["optimizer_states"][0]["state"] for one in (run, alone))
    ours, theirs = (torch.cat([one["exp_avg"].flatten() for one in state.values()]) for state in (ours, theirs))
    assert (ours - theirs).norm() < 1e-3 * theirs.norm()
    for key in ("episodes", "pool/win_rate", "loss/entropy", "loss/value"):
        assert rows(run)[update - 1][key] == pytest.approx(rows(alone)[-1][key], rel=1e-4)


def test_two_ranks_learn_as_one_stop_on_a_signal_resume_exactly_and_end_when_one_is_killed(tmp_path):
    """As a sweep, whose first job has autograd and normalisers, and whose second has the compiled network."""
    settings = tiny(*SHORT, *GAME, "trainer=ddp", "max_env_steps=null", "logger.replay_every_env_steps=null")
    command = start(tmp_path, "-m", *settings, "model=general,relative", "run_dir=sweep")
    general, run = tmp_path / "sweep" / "0", tmp_path / "sweep" / "1"
    try:
        await_update(command, general, 2)
        (general / "tune.yaml").write_text("algo.entropy: 0.5")
        await_update(command, general, len(rows(general)) + 3)
        (general / "tune.yaml").write_text("stop: true")
        await_update(command, run, 4)
        assert listening_addresses(command.pid) == {"0100007F"}
        command.send_signal(signal.SIGTERM)
        done = command.finish()
    finally:
        command.kill()

    assert (done.returncode, "Traceback" in done.stderr) == (128 + signal.SIGTERM, False), done.stderr
    assert_ranks_agree(general)
    assert_ranks_agree(run)
    assert rows(general)[-1]["schedule/entropy"] > 0.01
    assert_same_first_step(run, train(tmp_path / "relative", *GAME, "max_updates=1"))
    alone = train(tmp_path / "general", *GAME, "model=general", "max_updates=2")  # update 1 only gathers statistics
    torch.testing.assert_close(*(load(one, "update-000001.ckpt")["state_dict"] for one in (general, alone)))
    assert_same_first_step(general, alone)
    assert rows(general)[1]["train/return"] == pytest.approx(rows(alone)[1]["train/return"])

    again = shutil.copytree(run, tmp_path / "again", ignore=shutil.ignore_patterns("wandb"))
    for later in again.glob("checkpoints/update-*"):
        if later.name != "update-000002.ckpt":
            later.unlink()
    command = start(tmp_path, "resume=again/checkpoints/update-000002.ckpt", "logger=none")
    try:
        await_update(command, again, 4)
        os.kill(int((again / "rank1.pid").read_text()), signal.SIGKILL)
        done = command.finish(timeout=120)
    finally:
        command.kill()

    for part in ("state_dict", "optimizer_states", "RolloutDataModule"):
        assert differences(*(load(one, "update-000004.ckpt")[part] for one in (again, run))) == []
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    assert "rank 1 was killed by SIGKILL\nThe last good checkpoint" in done.stderr

    shrunk = start(tmp_path, "resume=again", "trainer=default", "logger=none", f"max_updates={len(rows(again)) + 1}")
    assert "episodes under way start again" in shrunk.finish().stderr
    assert shrunk.poll() == 0


def test_a_league_resumes_exactly_on_two_ranks(tmp_path):
    league = ("opponent=league", "opponent.learners.main_exploiter.every_updates=1")
    line = tiny(*SHORT, *league, "trainer=ddp", "trainer.timeout=30", "logger=none")
    run, last = tmp_path / "run", "max_updates=3"
    first = Command([TRAIN[1], *line, "checkpoint.keep_every_env_steps=1", last, "run_dir=run"], tmp_path).finish()
    assert first.returncode == 0, first.stderr
    unbroken = training_state(run)

    second = Command([TRAIN[1], "resume=run/checkpoints/update-000002.ckpt", last], tmp_path).finish()

    assert (second.returncode, "pytorch_lightning" in first.stderr + second.stderr) == (0, False), second.stderr
    assert differences(training_state(run), unbroken) == []
    assert unbroken["rival/main_exploiter"]["progress"]["update"] == 3


def test_the_realms_populations_stay_equal_across_ranks_and_a_silent_rank_ends_the_job(tmp_path):
    run = tmp_path / "run"
    settings = ("trainer=ddp", "trainer.timeout=10", "max_env_steps=null", "checkpoint.keep_every_env_steps=1")
    command = start(tmp_path, *SMALL, *settings, "logger=none", "run_dir=run")
    try:
        await_update(command, run, 3)
        os.kill(int((run / "rank1.pid").read_text()), signal.SIGSTOP)
        done = command.finish(timeout=120)
    finally:
        command.kill()

    assert (done.returncode, "did not answer within trainer.timeout=10 s" in done.stderr) == (1, True), done.stderr
    first, second = (torch.load(run / f"rank{rank}-update2.pt")["shared"]["weights"] for rank in range(2))
    assert {key.split(".")[1] for key in first} == {"0", "1"}
    assert differences(first, second) == []


def test_no_rank_gives_up_on_an_evaluation_or_on_the_replacement_of_a_worker():
    config = load_config(["trainer=ddp", "trainer.timeout=5", "rollout=ray", "rollout.max_failures=1"])
    assert patience(0, config).total_seconds() == 5 + 2 * (1800 + 300)
    assert patience(1, config).days > 7
