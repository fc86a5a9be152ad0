"""Lets Lightning's `EarlyStopping` and `ModelCheckpoint` watch a metric that only some updates have."""

import math
from collections.abc import Sequence

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint

from hmp_pl.callbacks.base import Job, UpdateCallback, say
from hmp_pl.errors import UserError, unknown_name

# These are absent during a warm-up, or until there are members or snapshots.
_OCCASIONAL = ("loss/", "lineup/", "pool/", "rival/")


class Monitors(UpdateCallback):
    """Names a monitored metric that does not exist, and calls `EarlyStopping` only in updates that have its metric.

    Left alone that would fail before the first evaluation, and then spend its patience on one stale score.
    The trainer's `val_check_interval` makes it wait for a validation, and an evaluation stands in for that.
    """

    def __init__(self, job: Job, callbacks: Sequence[Callback]) -> None:
        super().__init__(job)
        self._watchers = [callback for callback in callbacks if isinstance(callback, EarlyStopping)]
        # The metrics that have been neither seen nor reported, each with the callback that waits for it.
        self._awaited = {
            one.monitor: one
            for one in callbacks
            if isinstance(one, ModelCheckpoint | EarlyStopping) and one.monitor and getattr(one, "strict", True)
        }
        self._seen: set[str] = set()

    def after_update(self) -> None:
        job, trainer = self.job, self.job.module.trainer
        if not (self._watchers or self._awaited):
            return
        job.module.share_row()
        for watcher in self._watchers:
            if math.isfinite(trainer.callback_metrics.get(watcher.monitor, math.nan)):
                watcher.on_validation_end(trainer, job.module)
        for name in self._missing():
            if job.evaluation_is_due and not any(part in name for part in _OCCASIONAL):
                if any(watcher.strict and watcher.monitor == name for watcher in self._watchers):
                    raise UserError(f"EarlyStopping monitors an {unknown_name('metric', name, self._seen)}")
                self._report(name)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.job.is_closing:  # a run that a signal stops may not have been evaluated yet
            for name in self._missing():
                self._report(name)

    def _missing(self) -> list[str]:
        # Lightning gives every `ModelCheckpoint` the last two.
        self._seen.update(self.job.row, self.job.module.trainer.callback_metrics, ("epoch", "step"))
        self._awaited = {name: callback for name, callback in self._awaited.items() if name not in self._seen}
        return list(self._awaited)

    def _report(self, name: str) -> None:
        """The run goes on, since a callback of the user's may yet log that metric."""
        kind = type(self._awaited.pop(name)).__name__
        say(f"{kind} has had no effect so far, because it monitors an {unknown_name('metric', name, self._seen)}")
