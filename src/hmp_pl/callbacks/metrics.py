"""Writes each update's row to metrics.jsonl and to the logger."""

import time
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from hmp_pl.callbacks.base import Job, UpdateCallback
from hmp_pl.runs.metrics import append_row


class Metrics(UpdateCallback):
    """Must come after every callback that adds to the row."""

    def __init__(self, job: Job, path: Path) -> None:
        super().__init__(job)
        self._path = path
        self._started = 0.0

    @property
    def state_key(self) -> str:
        return "metrics"

    def before_update(self) -> None:
        self._started = time.perf_counter()

    def after_update(self) -> None:
        job, rollout = self.job, self.job.data.latest
        seconds = time.perf_counter() - self._started - job.row.get("time/eval_s", 0.0)
        job.row |= job.module.take_statistics()
        episodes = rollout.segment.episodes
        means = {job.headline: "score", "return": "total_reward", "episode_length": "length"}
        for name, attribute in means.items():
            job.row[f"train/{name}"] = fmean(getattr(one, attribute) for one in episodes) if episodes else float("nan")
        job.row |= {
            "train/explained_variance": rollout.explained_variance,
            "time/collect_s": rollout.collect_seconds,
            "time/learn_s": seconds - rollout.collect_seconds,
            "time/env_steps_per_s": len(rollout.batch) / seconds,
        }
        row = {**asdict(job.data.progress), "wall_s": job.clock.seconds, **dict(sorted(job.row.items()))}
        append_row(self._path, row)
        for logger in job.module.trainer.loggers:
            logger.log_metrics({key: value for key, value in row.items() if value == value})

    def state_dict(self) -> dict[str, Any]:
        return {"wall_s": self.job.clock.seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.job.clock.restart(state_dict["wall_s"])


class FreshRow(UpdateCallback):
    """Must come first."""

    def before_update(self) -> None:
        self.job.row.clear()
