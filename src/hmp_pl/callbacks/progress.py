"""The progress bar. When the output is not a terminal, a line now and then takes its place."""

import math
import sys
import time
from collections import deque
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from tqdm import tqdm

from hmp_pl.callbacks.base import Job, UpdateCallback, say
from hmp_pl.callbacks.stopping import budget_shares

_SECONDS_BETWEEN_LINES = 15
_RECENT_EPISODES = 256


class ProgressDisplay(UpdateCallback):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._bar: Any = None
        self._scores: deque[float] = deque(maxlen=_RECENT_EPISODES)
        self._evaluated: float | None = None
        self._printed_at = -math.inf

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if sys.stderr.isatty():
            self._bar = tqdm(total=1.0, bar_format="{percentage:3.0f}%|{bar}| {desc}", dynamic_ncols=True)

    def after_update(self) -> None:
        job = self.job
        self._scores.extend(job.data.episodes[job.main].score[-_RECENT_EPISODES:].tolist())
        if (score := job.new_score(job.main)) is not None:
            self._evaluated = score
        done = min(1.0, max(budget_shares(job).values(), default=0.0))
        if self._bar is not None:
            self._bar.n = done
            self._bar.set_description_str(self._status(done))
        elif time.monotonic() - self._printed_at >= _SECONDS_BETWEEN_LINES or done == 1:
            say(f"{done:4.0%} update {job.data.progress.update}, {self._status(done)}")
            self._printed_at = time.monotonic()

    def _status(self, done: float) -> str:
        job = self.job
        recent = f"{sum(self._scores) / len(self._scores):.2f}" if self._scores else "-"
        evaluated = "-" if self._evaluated is None else f"{self._evaluated:.2f}"
        left = f"{tqdm.format_interval(job.clock.seconds * (1 - done) / done)} left" if done else "no budget"
        speed = job.data.progress.env_steps / job.clock.seconds
        return (
            f"{speed:,.0f} steps/s, {left}, {job.headline.replace('_', ' ')} {evaluated} ({job.scoring}), "
            f"{recent} in training"
        )

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._bar is not None:
            self._bar.close()

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self.on_train_end(trainer, pl_module)
