"""The comparison of algorithms across tasks as cells of text, and as records for CSV and JSON."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from hmp_pl.reports.across_tasks import Estimate
from hmp_pl.reports.comparison import Comparison, Task
from hmp_pl.reports.results import GroupResult
from hmp_pl.reports.statistics import RESAMPLES
from hmp_pl.reports.tables import MISSING, Table, counted, score_text

STATISTICS = {"iqm": "IQM", "mean": "mean", "median": "median", "optimality_gap": "optimality gap"}
ABOUT_CELLS = (
    "The interquartile mean (IQM) of the runs' last values, its 95% bootstrap interval, and the number of runs."
)
ABOUT_IMPROVEMENT = "The probability that a run of the row beats a run of the column on one of those tasks."


def about_aggregates(comparison: Comparison) -> str:
    meanings = {
        "win_rate": "A win rate is taken as it is.",
        "measured": "A metric with no given range goes from 0 to 1 between the lowest and the highest value "
        "that any run measured on the task, so it depends on which runs are compared.",
        "given": "A range that was given goes from 0 to 1.",
    }
    used = {task.normalisation for task in comparison.shared_tasks}
    return " ".join(
        [
            f"Normalised scores over {counted(len(comparison.shared_tasks), 'task')} of equal weight, with 95% "
            f"stratified bootstrap intervals ({RESAMPLES:,} resamples).",
            *(text for name, text in meanings.items() if name in used),
        ]
    )


def final_estimate(cell: GroupResult) -> Estimate:
    return Estimate(cell.final, *cell.final_interval or ())


def estimate_text(estimate: Estimate, written: Callable[[float], str] = "{:.3f}".format) -> str:
    ends = [written(end) for end in (estimate.low, estimate.high) if end is not None]
    return written(estimate.value) + (f" [{', '.join(ends)}]" if ends else "")


def task_table(comparison: Comparison) -> Table:
    def text(cell: GroupResult | None) -> str:
        return f"{estimate_text(final_estimate(cell), score_text)} ({len(cell.results)})" if cell else MISSING

    rows = (
        [task.name, task.first.metric, *(text(task.cells.get(name)) for name in comparison.algorithms)]
        for task in comparison.tasks
    )
    return [["task", "metric", *comparison.algorithms], *rows]


def scale_table(comparison: Comparison) -> Table:
    """What each task's scores were measured against, and how they are normalised."""
    table = [["task", "measured with", "backend", "counts as 0", "counts as 1"]]
    for task in comparison.tasks:
        ends = map(score_text, task.score_range) if task in comparison.shared_tasks else [MISSING, MISSING]
        table.append([task.name, str(task.first.conditions) or MISSING, task.first.backend, *ends])
    return table


def aggregate_table(comparison: Comparison) -> Table:
    rows = ([name, *(estimate_text(own[key]) for key in STATISTICS)] for name, own in comparison.aggregates.items())
    return [["algorithm", *STATISTICS.values()], *rows]


def improvement_table(comparison: Comparison) -> Table:
    texts = {pair: estimate_text(chance) for pair, chance in comparison.improvements.items()}
    names = comparison.algorithms
    return [["algorithm", *names], *([one, *(texts.get((one, other), MISSING) for other in names)] for one in names)]


def explained_tables(comparison: Comparison) -> dict[str, tuple[str, Table]]:
    """By title, the tables that the text and the page show, each with what it means. One task needs none."""
    if len(comparison.tasks) == 1:
        return {}
    tables = {
        "Tasks": (ABOUT_CELLS, task_table(comparison)),
        "Scales": ("How each task was scored and normalised.", scale_table(comparison)),
    }
    if comparison.aggregates:
        tables["Aggregates"] = about_aggregates(comparison), aggregate_table(comparison)
    if comparison.improvements:
        tables["Improvement"] = ABOUT_IMPROVEMENT, improvement_table(comparison)
    return tables


def _task_record(task: Task) -> dict[str, Any]:
    first = task.first
    return {"task": task.name, "metric": first.metric, "backend": first.backend, **asdict(first.conditions)}


def csv_rows(comparison: Comparison) -> list[list[Any]]:
    """A row for each task and then for each statistic across them, with four columns for each algorithm."""
    names, described = comparison.algorithms, list(_task_record(comparison.tasks[0]))
    rows: list[list[Any]] = [
        [*described, *(f"{name}{part}" for name in names for part in ("", " low", " high", " runs"))]
    ]
    for task in comparison.tasks:
        rows.append(list(_task_record(task).values()))
        for cell in map(task.cells.get, names):
            rows[-1] += [*asdict(final_estimate(cell)).values(), len(cell.results)] if cell else [None] * 4
    for statistic in STATISTICS if comparison.aggregates and len(comparison.tasks) > 1 else ():
        rows.append([None, f"normalised/{statistic}", *[None] * (len(described) - 2)])
        for name in names:
            num_runs = sum(len(task.cells[name].results) for task in comparison.shared_tasks)
            rows[-1] += [*asdict(comparison.aggregates[name][statistic]).values(), num_runs]
    return rows


def as_record(comparison: Comparison) -> dict[str, Any]:
    def scores(task: Task) -> dict[str, Any]:
        return {name: asdict(final_estimate(one)) | {"runs": one.finals.tolist()} for name, one in task.cells.items()}

    def profile(points: list[Estimate]) -> dict[str, Any]:
        columns = {part: [getattr(point, part) for point in points] for part in ("value", "low", "high")}
        return {"threshold": comparison.thresholds.tolist(), **columns}

    return {
        "algorithms": comparison.algorithms,
        "tasks": [
            _task_record(task)
            | {"normalisation": task.normalisation, "range": task.score_range}
            | {"aggregated": not comparison.obstacle and task in comparison.shared_tasks, "scores": scores(task)}
            for task in comparison.tasks
        ],
        "aggregates": {
            name: {statistic: asdict(one) for statistic, one in own.items()}
            for name, own in comparison.aggregates.items()
        },
        "profiles": {name: profile(points) for name, points in comparison.profiles.items()},
        "improvement": [
            {"algorithm": one, "over": other, **asdict(chance)}
            for (one, other), chance in comparison.improvements.items()
        ],
        "notes": comparison.notes,
    }
