"""Ends a run between updates: at its budget, or on a signal."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from pytorch_lightning import LightningModule, Trainer

from hmp_pl.callbacks.base import Job, UpdateCallback
from hmp_pl.system.signals import INTERRUPTS, stop_requested, stopping_signals
from hmp_pl.tensors import ranks

CLOSING_KEY = "closing"


class _Skip(BaseException):
    pass


def budget_shares(job: Job) -> dict[str, float]:
    """How much of each budget that is set has been spent; 1 is all."""
    config, progress = job.config, job.data.progress
    spent = {"max_updates": progress.update, "max_env_steps": progress.env_steps, "max_minutes": job.clock.seconds / 60}
    return {key: amount / limit for key, amount in spent.items() if (limit := getattr(config, key)) is not None}


def spent_budgets(job: Job) -> list[str]:
    return [key for key, share in budget_shares(job).items() if share >= 1]


def _announce(message: bytes) -> None:
    # Not `print`, because the signal may have interrupted a write to a buffered stream.
    with suppress(OSError):
        os.write(2, message)


class Closing(UpdateCallback):
    """Ends a run at its budget or when a callback asks, with an evaluation that can claim `best.ckpt`.

    It comes after the leagues, so that evaluation admits no member, and leaves what a resume learns as it is.
    """

    def __init__(self, job: Job, evaluation: UpdateCallback) -> None:
        super().__init__(job)
        self._evaluation = evaluation
        self._by_callback = False

    @property
    def state_key(self) -> str:
        return CLOSING_KEY

    def state_dict(self) -> dict[str, Any]:
        return {"by_callback": True} if self._by_callback else {}

    def after_update(self) -> None:
        job, trainer = self.job, self.job.module.trainer
        self._by_callback = trainer.should_stop and not job.is_closing
        # Minutes are counted by the first rank's clock.
        if not ranks.everywhere(not (trainer.should_stop or job.failure or (ranks.is_first() and spent_budgets(job)))):
            trainer.should_stop = True
            self.evaluate()

    def evaluate(self) -> None:
        job = self.job
        job.is_closing = True
        if job.new_score(job.main) is None and not job.failure:
            self._evaluation.after_update()


class Stopping(UpdateCallback):
    """`relayed_signal` tells of one that another process caught on our behalf."""

    def __init__(self, job: Job, relayed_signal: Callable[[], int | None], *, owns_process: bool) -> None:
        super().__init__(job)
        self._owns_process = owns_process
        self.signal: int | None = None
        self._relayed_signal = relayed_signal
        self.caught: set[int] = set()  # in this process
        self._skippable = False

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        previous = self._install()
        try:
            yield
        finally:
            stop_requested.clear()
            for number, handler in previous.items():
                signal.signal(number, handler)

    @contextmanager
    def skippable(self) -> Iterator[None]:
        """For work after the last save, which a signal may simply cut short."""
        with suppress(_Skip):
            self._skippable = True
            try:
                yield
            finally:
                self._skippable = False

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Lightning has just put in its own handler, which stops in mid-update and saves nothing.
        self._install()

    def _install(self) -> dict[signal.Signals, "signal._HANDLER"]:
        if threading.current_thread() is not threading.main_thread():
            return {}
        return {number: signal.signal(number, self._on_signal) for number in stopping_signals()}

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        # A closing terminal sends SIGHUP twice, and a scheduler a warning and then SIGTERM. Neither is impatience.
        if number in INTERRUPTS and self.caught.intersection(INTERRUPTS):
            _announce(b"\nStopped at once. The last checkpoint is intact.\n")
            if not self._owns_process:  # a notebook's kernel must live on
                raise KeyboardInterrupt
            os._exit(128 + number)
        self.caught.add(number)
        stop_requested.set()
        self.signal = self.signal or number
        if self._skippable:
            raise _Skip
        _announce(b"\nFinishing this update and saving. A second Ctrl-C or SIGTERM stops at once.\n")

    def after_update(self) -> None:
        """A signal to any rank stops them all, and so does the loss of the folder."""
        own = self.signal or self._relayed_signal(), self.job.folder.is_displaced
        signals, displaced = zip(*ranks.gathered(own), strict=True)
        # Not `self.signal`, which may have been set since, and then only in this rank.
        if any(signals):
            self.signal = next(filter(None, signals))
        if any(signals) or any(displaced):
            self.job.module.trainer.should_stop = True
