"""Fills each update's row, logs it through Lightning, and writes it to metrics.jsonl."""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from hmp_pl.callbacks.base import Job, UpdateCallback, say
from hmp_pl.cpu import fast_paths
from hmp_pl.datamodules.places import Episodes
from hmp_pl.league.lineups import FRONTIER
from hmp_pl.tensors import ranks


def _means(episodes: Episodes, headline: str) -> dict[str, float]:
    columns = {headline: episodes.score, "return": episodes.total_reward, "episode_length": episodes.length}
    return {f"train/{name}": float(column.mean()) if len(column) else math.nan for name, column in columns.items()}


def _returns_by_lineup(episodes: Episodes, type_names: Sequence[str]) -> dict[str, float]:
    """Line-ups are named for the types that frozen members played."""
    row = {}
    lineups, places = np.unique(episodes.policy_of_type != FRONTIER, axis=0, return_inverse=True)
    for place, frozen in enumerate(lineups):
        name = "frozen_" + "+".join(itertools.compress(type_names, frozen)) if frozen.any() else "frontier"
        row[f"lineup/{name}_return"] = float(episodes.total_reward[places == place].mean())
        if frozen.any():
            row[f"lineup/{name}_skill"] = float(episodes.skill_of_type[places == place][:, frozen].mean())
    return row


class Metrics(UpdateCallback):
    """Comes after those of our callbacks that add to the row, and before the user's, which may monitor it."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._started = 0.0
        self._paths: dict[str, fast_paths.PathInUse] = {}

    @property
    def state_key(self) -> str:
        return "metrics"

    def before_update(self) -> None:
        self._started = time.perf_counter()

    def after_update(self) -> None:
        job, collect_seconds = self.job, self.job.data.collect_seconds
        seconds = time.perf_counter() - self._started - job.row.get("time/eval_s", 0.0)
        for learner in job.learners:
            episodes = job.data.episodes[learner]
            job.note(learner, learner.take_notes())
            job.note(learner, _means(episodes, job.headline) | _returns_by_lineup(episodes, learner.spec.type_names))
        job.row |= {
            "time/collect_s": collect_seconds,
            "time/learn_s": seconds - collect_seconds,
            "time/env_steps_per_s": job.config.env_steps_per_update / seconds,
        }
        job.row |= asdict(job.data.progress) | {"wall_s": job.clock.seconds} | self._fast_paths()
        job.module.share_row()

    def _fast_paths(self) -> dict[str, float]:
        paths = fast_paths.in_use()
        if news := [f"{part}: {path.detail}" for part, path in paths.items() if path != self._paths.get(part)]:
            say(f"Paths in use{' from now on' if self._paths else ''}: {'; '.join(news)}.")
        self._paths = paths
        return {f"fast_path/{part}": int(path.is_fast) for part, path in paths.items()}

    def state_dict(self) -> dict[str, Any]:
        return {"wall_s": self.job.clock.seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.job.clock.restart(state_dict["wall_s"])


class MetricsFile(UpdateCallback):
    """Comes after all that add to the row, and before the checkpoint, which must never be ahead of the file."""

    def after_update(self) -> None:
        job = self.job
        if job.folder.is_displaced:  # loggers write by their paths, where another run may be by now
            job.module.trainer.loggers = []
        job.module.log_row()
        if ranks.is_first():
            first = asdict(job.data.progress) | {"wall_s": job.clock.seconds}
            job.folder.append(job.folder.metrics, first | dict(sorted(job.row.items())) | first)
