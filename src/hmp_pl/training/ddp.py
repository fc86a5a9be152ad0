"""The processes of a DDP job.

Lightning's launcher would run the whole command line again in each rank, a sweep included, and have them meet at a
port that is open on every interface. So the first rank starts the others itself, and they meet through a file.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy
from torch import distributed

from hmp_pl.config import Config, RayRolloutSettings
from hmp_pl.errors import RunFailure
from hmp_pl.schema.plugins import same_launch_folder
from hmp_pl.system.machine import same_imports
from hmp_pl.tensors import ranks

_POLL_SECONDS = 0.05
_EXIT_SECONDS = 30
_FOR_EVER = timedelta(days=20)  # its milliseconds fit in 32 bits


class OwnRanks(LightningEnvironment):
    """Tells Lightning that the processes exist. Being plain, it also keeps it from probing for MPI or SLURM."""

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def local_rank(self) -> int:
        return ranks.own()

    def node_rank(self) -> int:
        return 0


def ddp_strategy() -> DDPStrategy:
    """The wrapper gives every rank the same first weights. The learners merge gradients and statistics themselves."""
    os.environ.setdefault("OMP_NUM_THREADS", str(torch.get_num_threads()))  # or Lightning would choose a number
    return DDPStrategy(broadcast_buffers=False)


@dataclass(frozen=True)
class RankArgs:
    """All that a further rank needs, as plain data."""

    config: dict[str, Any]
    folder: str
    resumed: str | None
    threads: int
    rank: int = 0
    meeting_file: str = ""


def _store(args: RankArgs, config: Config) -> Any:
    return distributed.FileStore(args.meeting_file, config.trainer.devices)  # type: ignore[attr-defined]


def patience(rank: int, config: Config) -> timedelta:
    """Only the first rank gives up. The others end with it, and must sit through its evaluations, however long."""
    if rank:
        return _FOR_EVER
    seconds, rollout = config.trainer.timeout, config.rollout
    if isinstance(rollout, RayRolloutSettings):  # a rank may be waiting for a worker, or for its replacements
        seconds += (rollout.max_failures + 1) * (rollout.reply_timeout + rollout.start_timeout)
    return timedelta(seconds=min(seconds, _FOR_EVER.total_seconds()))


@contextmanager
def in_group(args: RankArgs, config: Config, store: Any = None) -> Iterator[None]:
    for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME") if os.name == "posix" else ():
        os.environ.setdefault(variable, "lo" if sys.platform == "linux" else "lo0")
    on_gpus = config.trainer.accelerator != "cpu" and torch.cuda.is_available()
    store = store or _store(args, config)
    store.set(f"ready {args.rank}", "yes")
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if on_gpus else "gloo",
        store=store,
        rank=args.rank,
        world_size=config.trainer.devices,
        timeout=patience(args.rank, config),
    )
    try:
        yield
    finally:
        distributed.destroy_process_group()


def _failure(others: Sequence[subprocess.Popen[bytes]]) -> str | None:
    """A rank that was killed is named first, since its loss makes the rest fail."""
    ended = sorted((status, rank) for rank, other in enumerate(others, start=1) if (status := other.poll()))
    if not ended:
        return None
    status, rank = ended[0]
    return f"rank {rank} " + (
        f"was killed by {signal.Signals(-status).name}" if status < 0 else "failed, as it said above"
    )


def _watch(others: Sequence[subprocess.Popen[bytes]], done: threading.Event) -> None:
    """Gloo notices a lost rank at the next exchange. NCCL may not, and nor does a group that is still forming."""
    while not (failure := _failure(others)):
        if done.wait(1):
            return
    if not done.wait(_EXIT_SECONDS):
        with suppress(OSError):
            os.write(2, f"error: {failure}. The last checkpoint is intact.\n".encode())
        os._exit(1)


@contextmanager
def _started(args: RankArgs) -> Iterator[subprocess.Popen[bytes]]:
    """The rank ends when its input closes. In a session of its own, a terminal's Ctrl-C reaches only us."""
    command = [sys.executable, "-P", "-m", "hmp_pl.training.follower"]
    with subprocess.Popen(
        command, env=same_imports() | same_launch_folder(), stdin=subprocess.PIPE, bufsize=0, start_new_session=True
    ) as process:
        assert process.stdin is not None
        with suppress(BrokenPipeError):  # its status tells
            process.stdin.write(json.dumps(asdict(args)).encode() + b"\n")
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def leading_ranks(args: RankArgs, config: Config) -> Iterator[None]:
    """Starts the other ranks and forms the group. The loss of one becomes a `RunFailure` that names it."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="hmp-pl-ranks-"))
        args, numbers = replace(args, meeting_file=str(Path(folder, "store"))), range(1, config.trainer.devices)
        store = _store(args, config)
        others = [stack.enter_context(_started(replace(args, rank=rank))) for rank in numbers]
        while not store.check([f"ready {rank}" for rank in numbers]):
            if failure := _failure(others):
                raise RunFailure(failure)
            time.sleep(_POLL_SECONDS)
        done = threading.Event()
        stack.callback(done.set)
        threading.Thread(target=_watch, args=(others, done), daemon=True).start()
        with in_group(args, config, store):
            try:
                yield
            except RuntimeError as error:
                if isinstance(error, RunFailure) or not (cause := _cause(error, others, config)):
                    raise
                raise RunFailure(cause) from error
        for other in others:
            with suppress(subprocess.TimeoutExpired):
                other.wait(_EXIT_SECONDS)


def _cause(error: RuntimeError, others: Sequence[subprocess.Popen[bytes]], config: Config) -> str | None:
    if not is_broken_exchange(error):
        return None
    if "timed out" in str(error).lower():
        return f"a rank did not answer within trainer.timeout={config.trainer.timeout:g} s"
    deadline = time.monotonic() + _EXIT_SECONDS / 2  # its connections close before its process ends
    while not (failure := _failure(others)) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return failure


def is_broken_exchange(error: RuntimeError) -> bool:
    """Gloo raises plain `RuntimeError`s."""
    return isinstance(error, distributed.DistError) or "gloo" in str(error).lower()
