import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hmp_pl.envs.catalogue import open_env
from hmp_pl.envs.outside import patience, sentinel, worker
from hmp_pl.errors import EnvFailure
from tests.envs.pettingzoo_envs import sums
from tests.envs.pettingzoo_envs.opening import game_settings, open_sums, play
from tests.helpers import ROOT, run


@pytest.fixture(autouse=True)
def _count_games_afresh(monkeypatch):
    monkeypatch.setattr(sums._Rules, "made", 0)
    monkeypatch.setattr(worker, "GRACE_SECONDS", 0.1)


def hang(call, how, game=2, **changes):
    """Game 0 is the one that the layout is read from, so game 2 is the second world, here or in a worker."""
    values = {"id": sums.__name__, "kwargs": {"hang": [call, how, game]}, "num_envs": 3, "step_timeout": 0.6}
    with closing(open_env(game_settings(**values | changes))) as env:
        env.reset(0, first_world=10)
        play(env, 0)


@pytest.mark.parametrize(
    ("call", "how", "workers"),
    [("step", "sleep", 0), ("step", "spin", 0), ("reset", "sleep", 0), ("step", "locked", 1), ("reset", "sleep", 1)],
)
def test_a_hang_is_noted_and_then_ends_with_its_world(capsys, call, how, workers):
    with pytest.raises(EnvFailure, match=rf"sums: {call}\(\) of world 11 did not return within 0.6 s.*step_timeout"):
        hang(call, how, workers=workers)
    assert capsys.readouterr().err.count(f"{call}() of world 11 has taken") == 1


def test_a_hang_before_the_run_ends_too():
    with pytest.raises(EnvFailure, match=r"reset\(\) of a trial world did not return"):
        hang("reset", "sleep", game=0)


def test_a_hang_on_another_thread_ends_too():
    with ThreadPoolExecutor() as pool, pytest.raises(EnvFailure, match="world 11 did not return"):
        pool.submit(hang, "step", "spin").result()


def test_a_job_that_is_asked_to_stop_does_not_wait_for_the_limit(monkeypatch):
    monkeypatch.setattr(patience, "_HURRIED_SECONDS", 0.3)
    patience.stop_requested.set()
    try:
        with pytest.raises(EnvFailure, match=r"within 0\.3 s, and the job was asked to stop"):
            hang("step", "sleep", step_timeout=60)
    finally:
        patience.stop_requested.clear()


def test_the_limit_is_for_one_call_and_not_for_all_worlds():
    env = open_sums(
        methods={"dawdle": lambda self, call: time.sleep(0.05 * (call == "step"))}, num_envs=24, step_timeout=0.8
    )
    assert play(env, 1).teams[0].reward.all()


def hanging_program(how, step_timeout):
    settings = game_settings(
        id=sums.__name__, kwargs={"hang": ["reset", how, 2]}, num_envs=2, step_timeout=step_timeout
    )
    program = (
        "import signal, sys; from hmp_pl.envs.outside import env, settings, watchdog\n"
        "watchdog._SECONDS_TO_YIELD = 1; signal.signal(signal.SIGTERM, lambda *_: None)\n"
        "env.PettingZooEnv(settings.PettingZooSettings.model_validate_json(sys.argv[1])).reset(0, first_world=10)"
    )
    return [sys.executable, "-c", program, settings.model_dump_json()]


@pytest.mark.parametrize(("how", "status"), [("stubborn", 1), ("locked", -signal.SIGKILL)])
def test_a_hang_that_cannot_be_interrupted_ends_the_process(how, status):
    done = run(hanging_program(how, 0.5), ROOT)

    assert done.returncode == status
    assert "reset() of world 11 did not return within 0.5 s" in done.stderr
    assert "env.workers=1" in done.stderr


def test_a_process_that_holds_the_gil_is_hurried_by_sigterm():
    with subprocess.Popen(hanging_program("locked", 3), cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        assert "of world 11 has taken" in process.stderr.readline()
        process.terminate()

        assert "within 3 s, and the job was asked to stop" in process.stderr.read()
    assert process.returncode == -signal.SIGKILL


def test_a_suspended_process_is_not_taken_for_a_hung_one():
    with subprocess.Popen(hanging_program("locked", 0.5), cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        assert "of world 11 has taken" in process.stderr.readline()
        process.send_signal(signal.SIGSTOP)
        time.sleep(sentinel._GRACE_SECONDS + 1.5)
        is_alive = process.poll() is None
        process.kill()

    assert is_alive
