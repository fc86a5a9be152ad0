"""A sweep whose launcher runs the jobs in other processes: how they share the threads, and how they are stopped."""

import json
import math
import os
import secrets
import signal
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from types import FrameType
from typing import Self

from omegaconf import DictConfig

from hmp_pl.config import Config
from hmp_pl.runs.folder import unique_name
from hmp_pl.system.machine import available_cores
from hmp_pl.system.signals import INTERRUPTS, stopping_signals

_VARIABLE = "HMP_PL_SWEEP"  # both launchers hand the environment on to their jobs


def jobs_at_once(hydra: DictConfig, num_jobs: int) -> int | None:
    """On one machine. None if they run one after another in this process."""
    launcher = hydra.launcher._target_.rpartition(".")[2]
    batch = min(num_jobs, hydra.sweeper.get("max_batch_size") or math.inf)
    if "n_trials" in hydra.sweeper:
        batch = min(hydra.sweeper.n_jobs, hydra.sweeper.n_trials)
    if launcher == "JoblibLauncher":
        asked = hydra.launcher.n_jobs
        processes = asked if asked > 0 else max(1, available_cores() + 1 + asked)
        return int(min(batch, processes)) if processes > 1 else None
    return {"BasicLauncher": None, "LocalLauncher": int(batch)}.get(launcher, 1)


@dataclass(frozen=True)
class SpreadSweep:
    """A launcher kills every job when one exits or when it is interrupted itself, and they would save nothing.

    So the sweep's own process catches a signal and passes it on through a file, which also reaches other machines.
    """

    jobs_at_once: int
    signal_file: str
    id: str

    @classmethod
    def current(cls) -> Self | None:
        return cls(**json.loads(os.environ[_VARIABLE])) if _VARIABLE in os.environ else None

    @classmethod
    def begin(cls, jobs_at_once: int, folder: Path, *, on_cluster: bool = False) -> None:
        sweep = cls(jobs_at_once, str(folder.absolute() / f".signal_{unique_name()}"), secrets.token_hex(4))
        os.environ[_VARIABLE] = json.dumps(asdict(sweep))
        # A cluster's jobs outlive the terminal that submitted them.
        relayed = INTERRUPTS if on_cluster else stopping_signals()
        for number in relayed:
            signal.signal(number, sweep._relay)
        if hasattr(signal, "pthread_sigmask"):
            # A terminal sends Ctrl-C to the whole group, and submitit's local controller would kill its job. Children
            # inherit this thread's mask. The idle thread is there to receive the signal for us.
            threading.Thread(target=threading.Event().wait, daemon=True).start()
            # SIGTERM and SIGUSR2 must get through, since the controller ends and requeues a job with them.
            signal.pthread_sigmask(signal.SIG_BLOCK, set(relayed) - {signal.SIGTERM, signal.SIGUSR2})

    def _relay(self, number: int, frame: FrameType | None) -> None:
        if self.signal():
            if number in INTERRUPTS and self.signal() in INTERRUPTS:
                raise KeyboardInterrupt
            return
        Path(self.signal_file).parent.mkdir(parents=True, exist_ok=True)
        Path(self.signal_file).write_text(str(number))
        with suppress(OSError):
            os.write(2, b"\nStopping the sweep once its running jobs have saved.\n")

    def signal(self) -> int | None:
        try:
            return int(Path(self.signal_file).read_text())
        except (OSError, ValueError):
            return None

    def run_id(self, job: int) -> str:
        """The same when the job is requeued, which so knows the run in its folder for its own."""
        return f"{self.id}{job:x}"

    def with_share_of_threads(self, config: Config) -> Config:
        return config.with_values({"threads": max(1, (config.threads or available_cores()) // self.jobs_at_once)})


def requeue_if_asked(caught: Collection[int]) -> None:
    """Submitit's handler of SIGUSR2 requeues the job and exits. Ours stood in for it until the run was saved."""
    if hasattr(signal, "SIGUSR2") and signal.SIGUSR2 in caught and callable(signal.getsignal(signal.SIGUSR2)):
        signal.raise_signal(signal.SIGUSR2)


@contextmanager
def ending_on_signal() -> Iterator[None]:
    """Around the whole command. Exits as a single job does if the sweep was signalled."""
    os.environ.pop(_VARIABLE, None)
    try:
        yield
    finally:
        if (sweep := SpreadSweep.current()) and (number := sweep.signal()):
            Path(sweep.signal_file).unlink()
            raise SystemExit(128 + number)
