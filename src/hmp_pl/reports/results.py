"""The scores of a run, and those of a group of runs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hmp_pl.reports import statistics
from hmp_pl.reports.conditions import Conditions
from hmp_pl.reports.grouping import Group
from hmp_pl.reports.reading import AXES, Run
from hmp_pl.reports.statistics import Curve, Floats, Series
from hmp_pl.reports.variants import override_value


@dataclass(frozen=True)
class RunResult:
    run: Run
    series: dict[str, Series]  # by axis
    to_threshold: dict[str, float | None]  # by axis; None if it never got there
    best_score: float | None  # of the update in `best.ckpt`; None if the metric was not measured then

    @property
    def final(self) -> float:
        return float(self.series["env_steps"].y[-1])

    def final_at(self, axis: str) -> float:
        return float(self.series[axis].x[-1])


@dataclass(frozen=True)
class GroupResult:
    group: Group
    results: list[RunResult]
    conditions: Conditions
    metric: str
    task: str  # its row and its column in the table of tasks by algorithms
    algorithm: str

    @property
    def backend(self) -> str:
        return override_value(self.group.runs[0].config.get("env.backend", "unknown"))

    @property
    def finals(self) -> Floats:
        return np.array([result.final for result in self.results])

    @property
    def final(self) -> float:
        return float(statistics.interquartile_mean(self.finals))

    @property
    def final_interval(self) -> tuple[float, float] | None:
        low, high = statistics.bootstrap_interval(self.finals)
        return None if np.isnan(low) else (float(low), float(high))

    @property
    def final_env_steps(self) -> tuple[int, int]:
        """The earliest and the latest point at which a run's final score was measured."""
        ends = [int(result.final_at("env_steps")) for result in self.results]
        return min(ends), max(ends)

    @property
    def num_reached(self) -> int:
        return sum(result.to_threshold["env_steps"] is not None for result in self.results)

    def to_threshold(self, axis: str) -> float | None:
        return statistics.median_time([result.to_threshold[axis] for result in self.results])

    @cached_property
    def curves(self) -> dict[str, Curve]:
        return {axis: statistics.aggregate([result.series[axis] for result in self.results]) for axis in AXES}
