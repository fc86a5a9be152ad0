"""Opens one rank's share of a run's worlds, in this process or in Ray workers."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import hmp_pl
from hmp_pl.config import Config, RayRolloutSettings
from hmp_pl.datamodules.remote.cluster import joined, local_cluster
from hmp_pl.datamodules.remote.shares import divide, settings_for
from hmp_pl.datamodules.remote.stepping import RemoteEnv
from hmp_pl.datamodules.remote.worker import Assignment
from hmp_pl.datamodules.remote.worker_pool import WorkerPool
from hmp_pl.envs.protocol import Env, EnvSpec
from hmp_pl.schema import plugins
from hmp_pl.training.assembly import check_teams, draws_sides, recorded_teams
from hmp_pl.training.devices import device_for_worlds, open_on

_PASSED_ON = (plugins.VARIABLE, "HOME")


@dataclass(frozen=True)
class OpenWorlds:
    env: Env
    device: str  # of the simulator's worlds in this process
    workers: WorkerPool | None = None
    cluster_address: str | None = None


@contextmanager
def open_worlds(config: Config, folder: Path, *, threads: int, rank: int = 0) -> Iterator[OpenWorlds]:
    rollout, num_ranks = config.rollout, config.trainer.devices
    share = divide(config.env.num_envs, num_ranks)[rank]
    settings = settings_for(config.env, share)
    log_dir = folder / "servers" / (f"rank_{rank}" if num_ranks > 1 else "")
    device = "cpu" if isinstance(rollout, RayRolloutSettings) else device_for_worlds(settings, config.trainer, rank)
    with ExitStack() as stack:
        # With Ray too, so that a mistake is refused before a cluster starts. It launches nothing until it is reset.
        env = stack.enter_context(
            closing(open_on(device, settings, threads=threads, log_dir=log_dir, rollout_steps=rollout.steps))
        )
        check_teams(config, env.spec)
        if not isinstance(rollout, RayRolloutSettings):
            yield OpenWorlds(env, device)
            return
        stack.close()
        address = rollout.address or stack.enter_context(local_cluster(rollout.workers * rollout.threads))
        stack.enter_context(joined(address))
        workers = stack.enter_context(closing(_workers(config, rollout, env.spec, share, log_dir)))
        workers.start()
        yield OpenWorlds(RemoteEnv(workers, env.spec), device, workers, address)


def _workers(config: Config, rollout: RayRolloutSettings, spec: EnvSpec, share: slice, log_dir: Path) -> WorkerPool:
    settings = settings_for(config.env, share)
    parts = divide(settings.num_envs, rollout.workers // config.trainer.devices)
    assignments = [
        Assignment(
            env=settings_for(settings, part),
            first_world=share.start + part.start,
            threads=rollout.threads,
            log_dir=log_dir.absolute() / f"worker_{index}",
            learning_teams=recorded_teams(config, spec),
            num_steps=rollout.steps,
            draws_sides=draws_sides(config, spec),
            folder=plugins.launch_folder(),
            variables={name: os.environ[name] for name in _PASSED_ON if name in os.environ},
            version=hmp_pl.__version__,
        )
        for index, part in enumerate(parts)
    ]
    return WorkerPool(assignments, parts, rollout)
