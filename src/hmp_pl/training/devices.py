"""Decides where a job's worlds live, and opens them there."""

from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from hmp_pl.config.lightning import TrainerSettings
from hmp_pl.cpu import fast_paths
from hmp_pl.envs.batched import BatchedKind, BatchedSettings
from hmp_pl.envs.catalogue import EnvSettings, open_env
from hmp_pl.envs.protocol import Env, TeamActions
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.errors import UserError

_TRIAL_WORLDS, _TRIAL_STEPS = 4, 48


def device_for_worlds(task: EnvSettings, trainer: TrainerSettings, rank: int) -> str:
    """Our simulator joins the networks on a CUDA device, once a short game there has given the CPU's bits."""
    on_cuda = trainer.accelerator in ("gpu", "cuda", "auto") and torch.cuda.is_available()
    device = f"cuda:{rank}"
    if on_cuda and isinstance(task, BatchedSettings):
        return device
    if not (on_cuda and isinstance(task, TaskSettings) and task.backend == "native"):
        return "cpu"
    try:
        problem = None if _trial(task, device) == _trial(task, "cpu") else "the GPU's differ from the CPU's"
    except UserError as error:
        problem = str(error)
    fast_paths.report("worlds", is_fast=not problem, detail=f"on the CPU, because {problem}" if problem else device)
    return "cpu" if problem else device


def _trial(task: TaskSettings, device: str) -> list[bytes]:
    rng = np.random.default_rng(0)
    with closing(TaskEnv(task.model_copy(update={"num_envs": _TRIAL_WORLDS}), device=device)) as env:
        teams = range(len(env.spec.teams))
        for _ in range(_TRIAL_STEPS):
            legal = [env.observe(team).legal for team in teams]
            env.step([TeamActions((rng.random(one.shape) * one).argmax(axis=2)[..., None]) for one in legal])
        return [block.tobytes() for team in teams for block in env.observe(team).blocks.values()]


def open_on(
    device: str, task: EnvSettings, *, threads: int, log_dir: Path | None = None, rollout_steps: int = 1
) -> Env:
    if device == "cpu":
        return open_env(task, threads=threads, log_dir=log_dir, rollout_steps=rollout_steps)
    if isinstance(task, BatchedSettings):
        return BatchedKind().open(task, threads=threads, log_dir=log_dir, rollout_steps=rollout_steps, device=device)
    assert isinstance(task, TaskSettings)
    return TaskEnv(task, device=device)
