"""What a job returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hmp_pl.callbacks.stopping import spent_budgets
from hmp_pl.config import Config
from hmp_pl.runs.checkpoint import previous_ending
from hmp_pl.runs.metrics import read_rows
from hmp_pl.training.rank import Rank


@dataclass(frozen=True)
class Summary:
    folder: Path
    config: Config
    updates: int
    env_steps: int
    episodes: int
    seconds: float
    score_name: str
    scoring: str  # how actions were picked, and against whom
    best_score: float | None
    best_update: int
    best_is_newest: bool  # and not the highest scored
    previous_ending: Path | None  # the checkpoint with which the run ended before it was last resumed
    scores: dict[str, float]  # the `eval/` metrics of the last evaluation
    spent_budgets: list[str]  # their config keys
    signal: int | None
    caught_signals: frozenset[int]

    @property
    def metrics(self) -> list[dict[str, Any]]:
        """A row for each update."""
        return read_rows(self.folder / "metrics.jsonl")

    @classmethod
    def of(cls, rank: Rank) -> Self:
        job, progress = rank.job, rank.job.data.progress
        rows = read_rows(job.folder.metrics) if job.folder.metrics.exists() else []
        last: dict[str, Any] = next((row for row in reversed(rows) if f"eval/{job.headline}" in row), {})
        return cls(
            folder=job.folder.path,
            config=job.config,
            updates=progress.update,
            env_steps=progress.env_steps,
            episodes=progress.episodes,
            seconds=job.clock.seconds,
            score_name=job.score_key.partition("/")[2],
            scoring=job.scoring,
            best_score=rank.checkpoints.best_score,
            best_update=rank.checkpoints.best_update,
            best_is_newest=rank.checkpoints.keeps_newest,
            previous_ending=previous_ending(job.folder),
            scores={name: value for name, value in last.items() if "eval/" in name},
            spent_budgets=spent_budgets(job),
            signal=rank.stopping.signal,
            caught_signals=frozenset(rank.stopping.caught),
        )
