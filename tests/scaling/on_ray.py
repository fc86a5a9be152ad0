"""Cases that share one real Ray cluster. test_ray.py runs them in a network namespace that has only loopback."""

import os
import signal
import socket
from pathlib import Path

import pytest

from benchmarks.isolation import is_isolated
from hmp_pl.datamodules.remote.cluster import local_cluster
from hmp_pl.errors import RunFailure, UserError
from hmp_pl.schema import plugins
from tests.helpers import ROOT, rows
from tests.scaling.jobs import assert_same_segment, collect, opened_job, sabotage, short_config, train

_LOOPBACK = {"0100007F", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000"}  # as in /proc


@pytest.fixture(scope="module")
def cluster():
    assert is_isolated()
    with local_cluster(cpus=2) as address:
        yield "rollout=ray", f"rollout.address='{address}'"


def kill(actor):
    import ray

    os.kill(ray.get(actor.__ray_call__.remote(lambda worker: os.getpid())), signal.SIGKILL)


def listening_addresses():
    """Everything in the namespace is ours."""
    lines = [line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()[1:]]
    return {line[1].partition(":")[0] for line in lines if line[3] == "0A"}


def test_worker_side_segments_equal_the_local_ones_and_nothing_listens_beyond_loopback(cluster, tmp_path):
    config = short_config(*cluster, "rollout.workers=1")  # each one imports torch; test_workers.py joins several
    with opened_job(short_config(), tmp_path) as local, opened_job(config, tmp_path) as remote:
        assert remote.main.policy.kernels.refusal is None, "the compiled network acts"
        for _ in range(2):
            assert_same_segment(collect(remote), collect(local))
            for job in (local, remote):  # new weights, which must reach the worker
                job.main.policy.actor.choose.weight.data *= 30
        assert set() < listening_addresses() <= _LOOPBACK


def test_worker_side_training_with_plugins_and_a_league_survives_a_killed_actor(cluster, tmp_path, monkeypatch):
    files = (ROOT / "examples" / name for name in ("custom_network.py", "scripted_team.py", "reinforce.py"))
    monkeypatch.setenv(plugins.VARIABLE, ",".join(map(str, files)))
    plugins.load_plugins()
    sabotage(monkeypatch, "collect", [3], kill)
    own = ("algo=reinforce", "model=custom", "model.name=mlp", "opponent.name=finish_off")

    train(tmp_path, *cluster, *own, "rollout.workers=1", "max_updates=4")

    assert [row["ray/replaced"] for row in rows(tmp_path)] == [0, 0, 1, 0]
    assert rows(tmp_path)[2]["league/frozen_share"] > 0, "the new actor was sent the members too"


def test_central_training_survives_a_killed_actor(cluster, tmp_path, monkeypatch):
    sabotage(monkeypatch, "step", [5], kill)

    train(tmp_path, *cluster, "rollout.mode=central", "max_updates=3")

    assert [(row["ray/replaced"], row["episodes"]) for row in rows(tmp_path)] == [(0, 0), (1, 4), (0, 12)]


def test_a_cluster_that_is_too_small_or_absent_is_named_before_the_folder_is_made(cluster, tmp_path):
    with pytest.raises(RunFailure, match="needs 3 free CPUs"):
        train(tmp_path / "run", *cluster, "rollout.workers=1", "rollout.threads=3", "rollout.start_timeout=0.2")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match=r"nothing answers at rollout\.address"):
            train(tmp_path / "run", "rollout=ray", f"rollout.address='127.0.0.1:{deaf.getsockname()[1]}'")
    assert not (tmp_path / "run").exists()
