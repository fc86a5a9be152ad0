"""What the tests with Ray and those with its stand-in share."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from hmp_pl.datamodules.remote.worker_pool import WorkerPool
from hmp_pl.datamodules.rollout.worlds import REASON
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training.assembly import build_job
from hmp_pl.training.job import run_job
from hmp_pl.training.worlds import open_worlds
from tests.helpers import tiny_config

# 32 env steps an update, each followed by an evaluation. An episode takes an update and a half.
SHORT = ("env.max_steps=6", "rollout.steps=4", "evaluation.every_env_steps=32", "evaluation.sampled_episodes=0")
SELF_PLAY = ("opponent=self_play", "opponent.snapshot_every_env_steps=32", "opponent.capacity=2")


def short_config(*overrides):
    given = {override.partition("=")[0] for override in overrides}
    return tiny_config(*(one for one in SHORT if one.partition("=")[0] not in given), *overrides)


def train(folder, *overrides):
    run_job(short_config(*overrides), RunFolder(folder))
    return folder


@contextmanager
def opened_job(config, folder):
    with open_worlds(config, folder, threads=1) as worlds:
        yield build_job(config, RunFolder(Path()), worlds.env, worlds.workers)


def collect(job):
    list(job.data.next_update())
    return job.data.segments[job.main.team]


def assert_same_segment(ours, local):
    """What a network computes may round differently in a batch of another size. All else must be equal."""
    assert ours.final_observations.keys() == local.final_observations.keys()
    ours, local = (one.map(torch.Tensor.numpy) for one in (ours, local))
    pairs = {name: (ours.columns[name], column) for name, column in local.columns.items()}
    pairs["results"] = tuple(one.results[one.ended][:, :REASON] for one in (ours, local))
    pairs |= {name: (ours.observation.blocks[name], block) for name, block in local.observation.blocks.items()}
    for step, final in local.final_observations.items():
        cut = local.truncated[step]
        pairs[f"final own {step}"] = ours.final_observations[step].own[cut], final.own[cut]
    for name, (actual, expected) in pairs.items():
        if isinstance(expected, np.ndarray):
            tolerance = 1e-5 if name in ("log_prob", "memory") else 0
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=name, strict=True)


def sabotage(monkeypatch, method, calls, harm):
    """Harms the last worker just before each of these calls of a method, counted from 1."""
    ask, made = WorkerPool._ask, []

    def harmful_ask(workers, asked, requests):
        made.append(asked)
        if asked == method and made.count(method) in calls:
            harm(workers._actors[-1])
        return ask(workers, asked, requests)

    monkeypatch.setattr(WorkerPool, "_ask", harmful_ask)
