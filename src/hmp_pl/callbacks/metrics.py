"""Fills each update's row, logs it through Lightning, and writes it to metrics.jsonl."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

from hmp_pl.callbacks.base import Job, UpdateCallback, say
from hmp_pl.cpu import fast_paths
from hmp_pl.datamodules.rollout.collector import Episode
from hmp_pl.league.lineups import FRONTIER
from hmp_pl.tensors import ranks


def _means(episodes: Sequence[Episode], headline: str) -> dict[str, float]:
    attributes = {headline: "score", "return": "total_reward", "episode_length": "length"}
    return {
        f"train/{name}": fmean(getattr(episode, attribute) for episode in episodes) if episodes else math.nan
        for name, attribute in attributes.items()
    }


def _returns_by_lineup(episodes: Sequence[Episode], type_names: Sequence[str]) -> dict[str, float]:
    """Line-ups are named for the types that frozen members played."""
    groups = defaultdict(list)
    for episode in episodes:
        frozen = tuple(index for index, policy in enumerate(episode.policy_of_type) if policy != FRONTIER)
        groups[frozen].append(episode)
    row = {}
    for frozen, played in groups.items():
        name = "frozen_" + "+".join(type_names[index] for index in frozen) if frozen else "frontier"
        row[f"lineup/{name}_return"] = fmean(episode.total_reward for episode in played)
        if frozen:
            row[f"lineup/{name}_skill"] = fmean(episode.skill_of_type[index] for episode in played for index in frozen)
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
            episodes = job.data.segments[learner.team].episodes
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
