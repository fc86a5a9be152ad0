import os
import signal
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hmp_pl.envs.catalogue import open_env
from hmp_pl.envs.outside.env import PettingZooEnv
from tests.envs.pettingzoo_envs.opening import GAMES, TINY, game_settings, open_game, play
from tests.forked import Command
from tests.helpers import HMP_PL, rows


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def notes(folder):
    """For each process that has stepped a game: its id, that of the game's child, and whether it has torch."""
    return [words for note in folder.glob("*.pid") if len(words := note.read_text().split()) == 3]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def assert_nothing_is_left(folder):
    pids = [pid for note in notes(folder) for pid in note[:2]]
    assert pids
    wait_for(lambda: not any(map(is_running, pids)), 15)


@pytest.fixture
def start(tmp_path):
    """Trains with one worker, and returns once that has stepped."""
    started = []

    def start(*overrides):
        game = ["env=pettingzoo", f"env.id={GAMES}", f"env.kwargs.folder='{tmp_path}'", "env.workers=1"]
        game.append("env.group_by=names")  # so that only the worker steps
        never_evaluate = "evaluation.every_env_steps=1000000000"
        started.append(Command([*HMP_PL, "train", *game, *TINY, never_evaluate, "run_dir=run", *overrides], tmp_path))
        wait_for(lambda: notes(tmp_path) or started[0].poll() is not None)
        return started[0]

    yield start
    for command in started:
        command.kill()


def test_workers_play_the_same_episodes_as_the_trainer():
    def history(workers):
        # Illegal turns draw the worlds apart, so that only some of them are truncated at a time.
        rng, seen = np.random.default_rng(0), []
        with closing(open_game(api="aec", illegal="penalise", max_steps=4, num_envs=5, workers=workers)) as env:
            for _ in range(20):
                result = play(env, *rng.integers(2, size=(2, 5, 1, 1)))
                team = result.teams[1]
                final = team.final_observation and team.final_observation.own[team.truncated]
                seen.append([env.observe(1).blocks, vars(result.ended), team.reward, team.terminated, final])
        with closing(open_game(num_envs=5, workers=workers)) as env:
            return seen, env.observe(0).own

    np.testing.assert_equal(history(2), history(0))


@pytest.mark.parametrize(
    ("threads", "step_seconds", "expected"), [(1, 1.0, 0), (4, 1e-5, 0), (4, 4e-5, 2), (4, 1.0, 4)]
)
def test_workers_are_used_where_they_pay(monkeypatch, threads, step_seconds, expected):
    env = open_env(game_settings(num_envs=64), threads=threads)
    assert 0 < env._step_seconds() < 1
    monkeypatch.setattr(PettingZooEnv, "_step_seconds", lambda self: step_seconds)
    assert env._num_workers() == expected


@pytest.mark.parametrize(("fault", "cause"), [("raise", "the board is on fire"), ("exit", "exited with status 7")])
def test_a_fault_in_a_worker_ends_the_run_with_its_cause(start, tmp_path, fault, cause):
    done = start(f"env.kwargs.fault={fault}").finish(60)
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (1, True, False), done.stderr
    assert_nothing_is_left(tmp_path)


def test_a_killed_worker_is_noticed_while_another_hangs(start, tmp_path):
    command = start("env.kwargs.fault=hang", "env.workers=2")
    wait_for(lambda: len(notes(tmp_path)) == 2)
    os.kill(max(int(note[0]) for note in notes(tmp_path)), signal.SIGKILL)
    done = command.finish(60)
    assert (done.returncode, "was killed by signal 9" in done.stderr) == (1, True), done.stderr
    assert_nothing_is_left(tmp_path)


@pytest.mark.parametrize("fault", ["null", "hang", "locked"])
def test_workers_do_not_outlive_a_killed_trainer(start, tmp_path, fault):
    start(f"env.kwargs.fault={fault}").kill()
    assert_nothing_is_left(tmp_path)


def test_ctrl_c_lets_the_trainer_save(start, tmp_path):
    command = start()
    ((worker, _, has_torch),) = notes(tmp_path)
    os.kill(int(worker), signal.SIGINT)
    wait_for(lambda: (tmp_path / "run" / "metrics.jsonl").exists())
    os.killpg(command.pid, signal.SIGINT)
    done = command.finish(60)
    assert (done.returncode, has_torch, "Traceback" in done.stderr) == (130, "False", False), done.stderr
    assert rows(tmp_path / "run")
    assert (tmp_path / "run" / "checkpoints" / "last.ckpt").exists()
    assert_nothing_is_left(tmp_path)
