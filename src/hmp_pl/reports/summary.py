"""The numbers of a report, from which every format is written."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from hmp_pl.errors import UserError, unknown_name
from hmp_pl.reports import statistics
from hmp_pl.reports.conditions import Conditions, conditions_of, is_exploiter, training_opponent
from hmp_pl.reports.grouping import Group, Presets, group_runs, override_value
from hmp_pl.reports.reading import AXES, Run, Unusable, find_runs, printable, read_run
from hmp_pl.reports.statistics import Curve, Series

_DEFAULT_METRICS = ("eval/win_rate", "train/win_rate", "eval/return", "train/return")  # the first that any run has
_TRAINED = {
    "self_play": "by self-play",
    "league": "in a league",
    "learner": "with several learners",
    "frozen": "against frozen players",
}
_WAYS_TO_EXPLOIT = (("eval/win_rate", "eval/sampled_win_rate"), ("eval/return", "eval/sampled_return"))
WIN_RATE_THRESHOLD = 0.8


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

    @property
    def backend(self) -> str:
        return override_value(self.group.runs[0].config.get("env.backend", "unknown"))

    @property
    def final(self) -> float:
        return float(statistics.interquartile_mean(np.array([result.final for result in self.results])))

    @property
    def final_interval(self) -> tuple[float, float] | None:
        low, high = statistics.bootstrap_interval(np.array([result.final for result in self.results]))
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


@dataclass(frozen=True)
class Report:
    metric: str
    threshold: float | None
    groups: list[GroupResult]
    skipped: dict[str, str]  # why, by the run's name
    notes: list[str]

    def _values_of(self, key: str) -> list[str]:
        return sorted({override_value(run.config.get(key)) for result in self.groups for run in result.group.runs})

    @property
    def title(self) -> str:
        tasks, opponents = self._values_of("env.name"), self._values_of("opponent.name")
        task = tasks[0] if len(tasks) == 1 else f"{len(tasks)} tasks"
        if len(opponents) == 1 and opponents[0] in _TRAINED:
            return f"{task} {_TRAINED[opponents[0]]}"
        if len(faced := {training_opponent(result.group.runs[0]) for result in self.groups}) > 1:
            return f"{task} against {len(faced)} opponents"
        return task if (opponent := faced.pop()) is None else f"{task} against {opponent}"

    @property
    def conditions(self) -> Conditions | None:
        """None if the groups differ in them."""
        found = {result.conditions for result in self.groups}
        return found.pop() if len(found) == 1 else None

    @property
    def backends(self) -> str:
        names = sorted({result.backend for result in self.groups})
        return f"{' and '.join(names)} backend{'s' if len(names) > 1 else ''}"

    @property
    def remarks(self) -> list[str]:
        return [*(f"skipped {name}: {reason}" for name, reason in self.skipped.items()), *self.notes]


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def summarise(
    names: Sequence[str | Path], presets: Presets, *, metric: str | None = None, threshold: float | None = None
) -> Report:
    wanted = _DEFAULT_METRICS if metric is None else (metric,)
    runs, skipped = _read_all(find_runs(names), (*wanted, *itertools.chain(*_WAYS_TO_EXPLOIT)))
    logged = frozenset().union(*(run.logged for run in runs))
    chosen = next((name for name in wanted if name in logged), None)
    if chosen is None:
        raise UserError(unknown_name("metric", wanted[0], map(printable, logged)))
    preferred = metric or chosen.replace("train/", "eval/")
    notes = [] if chosen == preferred else [f"no run has {preferred} yet, so this is {chosen}"]
    other_way = next((ways[1 - ways.index(chosen)] for ways in _WAYS_TO_EXPLOIT if chosen in ways), "")
    if metric is None and all(is_exploiter(run) and {chosen, other_way} <= run.logged for run in runs):
        chosen, other_way = sorted((chosen, other_way), key=lambda way: -sum(_final(run, way) for run in runs))
        notes.append(f"an exploiter is judged by the higher of its greedy and sampled scores, so this is {chosen}")
    notes += [
        f"{run.name} exploits better by {other_way}: {_final(run, other_way):.3f}, against {_final(run, chosen):.3f}"
        for run in runs
        if is_exploiter(run) and {chosen, other_way} <= run.logged and _final(run, other_way) > _final(run, chosen)
    ]
    if chosen.endswith("win_rate"):
        threshold = WIN_RATE_THRESHOLD if threshold is None else threshold
        if not 0 <= threshold <= 1:
            raise UserError(f"the threshold of {chosen} should be between 0 and 1, got {threshold:g}; 80% is 0.8")
    skipped |= {run.name: f"it has no value of {chosen}" for run in runs if chosen not in run.logged}
    groups = [
        GroupResult(group, [_score(run, chosen, threshold) for run in group.runs], conditions_of(group.runs[0], chosen))
        for group in group_runs([run for run in runs if chosen in run.logged], presets)
    ]
    return Report(chosen, threshold, groups, skipped, [*notes, *(note for one in groups for note in _caveats(one))])


def _final(run: Run, metric: str) -> float:
    return float(run.series[metric]["env_steps"].y[-1])


def _read_all(folders: Sequence[Path], metrics: Sequence[str]) -> tuple[list[Run], dict[str, str]]:
    runs, skipped = [], {}
    for folder in folders:
        try:
            runs.append(read_run(folder, metrics))
        except Unusable as reason:
            skipped[printable(str(folder))] = str(reason)
    if not runs:
        reasons = "".join(f"\n  {name}: {reason}" for name, reason in list(skipped.items())[:5])
        raise UserError(f"no run can be read; give one that has finished at least one update{reasons}")
    return runs, skipped


def _score(run: Run, metric: str, threshold: float | None) -> RunResult:
    series = run.series[metric]
    times = {axis: None if threshold is None else statistics.first_reaching(series[axis], threshold) for axis in AXES}
    return RunResult(run, series, times, run.best.scores.get(metric) if run.best else None)


def _caveats(result: GroupResult) -> list[str]:
    label, runs = result.group.label, result.group.runs
    notes = []
    for run in runs:
        if run.damaged_lines:
            notes.append(f"{run.name}: ignored {counted(run.damaged_lines, 'incomplete line')} of metrics.jsonl")
        if run.tuned:
            notes.append(
                f"{run.name} had {', '.join(run.tuned)} changed while it ran; the last values decide its group"
            )
        if not run.finished:
            notes.append(f"{run.name} has not reached its budget (running, stopped or crashed); it counts as it stands")
    earliest, latest = result.final_env_steps
    if earliest < 0.9 * latest:
        notes.append(
            f"{label}: its runs differ in length, so the final score mixes {earliest:,} to {latest:,} env steps"
        )
    seeds = Counter(override_value(run.config.get("seed")) for run in runs)
    for seed, count in seeds.items():
        if count > 1:
            notes.append(f"{label}: {count} runs share seed {seed}, so they may not be independent")
    return notes
