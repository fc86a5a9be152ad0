"""The numbers of a report, from which every format is written."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hmp_pl.errors import UserError, unknown_name
from hmp_pl.reports import statistics
from hmp_pl.reports.comparison import Comparison, compare
from hmp_pl.reports.conditions import Conditions, conditions_of, is_exploiter, training_opponent
from hmp_pl.reports.grouping import Presets, group_runs, is_bookkeeping
from hmp_pl.reports.naming import Label, Names, name_runs
from hmp_pl.reports.placing import place
from hmp_pl.reports.reading import AXES, Run, Unusable, find_runs, printable, read_run
from hmp_pl.reports.results import GroupResult, RunResult
from hmp_pl.reports.tables import counted
from hmp_pl.reports.variants import override_value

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
class Report:
    metric: str
    threshold: float | None
    groups: list[GroupResult]  # those that are scored by the metric
    skipped: dict[str, str]  # why a run is in none of those, by its name
    notes: list[str]
    comparison: Comparison  # which also has the tasks that are scored by another metric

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
        tasks = self.comparison.tasks
        compared = {run.name for task in tasks for cell in task.cells.values() for run in cell.group.runs}
        skipped = [f"skipped {name}: {reason}" for name, reason in self.skipped.items() if name not in compared]
        return [*skipped, *self.notes, *(self.comparison.notes if len(tasks) > 1 else ())]


def summarise(
    names: Sequence[str | Path],
    presets: Presets,
    *,
    metric: str | None = None,
    threshold: float | None = None,
    labels: Sequence[Label] = (),
    ranges: Mapping[str, tuple[float, float]] | None = None,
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
    scored = _score_groups(runs, (chosen, *wanted), threshold, labels, presets)
    if others := dict.fromkeys(one.task for one in scored if one.metric != chosen):
        notes.append(f"the groups' table and chart leave out the tasks that have no {chosen}: {', '.join(others)}")
    notes += [note for one in scored for note in _caveats(one)]
    comparison = compare(scored, [label.name for label in labels], ranges or {})
    return Report(chosen, threshold, [one for one in scored if one.metric == chosen], skipped, notes, comparison)


def _env(run: Run) -> str:
    return override_value(run.config["env.name"])


def _score_groups(
    runs: Sequence[Run], wanted: Sequence[str], threshold: float | None, labels: Sequence[Label], presets: Presets
) -> list[GroupResult]:
    """Each environment is scored by the first of the wanted metrics that any of its runs has."""
    by_env = {_env(run): metric for metric in reversed(wanted) for run in runs if metric in run.logged}
    usable = [run for run in runs if by_env.get(_env(run)) in run.logged]
    by_metric: dict[str, list[tuple[Run, Names]]] = {metric: [] for metric in wanted if metric in by_env.values()}
    for run, names in zip(usable, name_runs(usable, labels), strict=True):
        by_metric[by_env[_env(run)]].append((run, names))
    found = [(group, metric) for metric, named in by_metric.items() for group in group_runs(named, presets)]
    conditions = [conditions_of(group.runs[0], metric) for group, metric in found]
    places = place([group for group, _ in found], [one.opponent for one in conditions], labels, presets)
    has_tasks = len({task for task, _ in places}) > 1
    scored = []
    for (group, metric), measured, (task, algorithm) in zip(found, conditions, places, strict=True):
        if labels or metric != wanted[0]:  # a default label is distinct only among the groups of its metric
            group = replace(group, label=f"{algorithm} on {task}" if has_tasks else algorithm)
        results = [_score(run, metric, threshold) for run in group.runs]
        scored.append(GroupResult(group, results, measured, metric, task, algorithm))
    return scored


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
    for seed, count in Counter(override_value(run.config.get("seed")) for run in runs).items():
        if count > 1:
            notes.append(
                f"{label}: {count} runs share seed {seed}, so they may not be independent{_pooled(runs, seed)}"
            )
    return notes


def _pooled(runs: Sequence[Run], seed: str) -> str:
    """A sweep over a key that splits no group shows only as repeated seeds, so their note names that key."""
    first, *others = (run.config for run in runs if override_value(run.config.get("seed")) == seed)
    pooled = [key for key in first if key == "init_from" or (is_bookkeeping(key) and key != "run_dir")]
    keys = [key for key in pooled if any(other.get(key) != first[key] for other in others)]
    return f"; they differ in {printable(', '.join(keys))}, by which --label can part them" if keys else ""
