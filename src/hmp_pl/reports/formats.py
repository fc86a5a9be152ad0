"""A report as text, CSV and JSON. None of these needs the plots extra."""

import csv
import io
import math
import textwrap
from collections.abc import Iterable
from dataclasses import asdict, astuple
from typing import Any

from hmp_pl.reports import comparison_tables
from hmp_pl.reports.results import GroupResult, RunResult
from hmp_pl.reports.summary import Report
from hmp_pl.reports.tables import MISSING, Table, aligned, score_text, short_count, time_unit
from hmp_pl.reports.variants import override_key, override_value

FORMAT_VERSION = 1
_BEST_HEADER = ("best.ckpt", "its score")


def _duration(seconds: float) -> str:
    name, length = time_unit(seconds)
    return f"{seconds / length:.1f} {name}"


def _threshold_header(report: Report) -> list[str]:
    return [f"env steps to {report.threshold:g}", f"time to {report.threshold:g}"]


def _threshold_cells(env_steps: float | None, wall_s: float | None) -> list[str]:
    return [MISSING if env_steps is None else short_count(env_steps), MISSING if wall_s is None else _duration(wall_s)]


def _conditions(report: Report, result: GroupResult | None = None) -> list[str]:
    """A group's cells, or else the header. A metric that is no score has none."""
    if not any(one.conditions.actions for one in report.groups):
        return []
    return [text or MISSING for text in astuple(result.conditions)] if result else ["opponent", "actions"]


def group_table(report: Report) -> Table:
    table = [["group", "backend", "runs", "final", "95% interval", *_conditions(report), "at env steps"]]
    if report.threshold is not None:
        table[0] += [f"reached {report.threshold:g}", *_threshold_header(report)]
    for result in report.groups:
        interval = " to ".join(map(score_text, result.final_interval or ())) or MISSING
        ends = " to ".join(dict.fromkeys(map(short_count, result.final_env_steps)))
        row = [result.group.label, result.backend, str(len(result.results)), score_text(result.final), interval]
        row += [*_conditions(report, result), ends]
        if report.threshold is not None:
            row.append(f"{result.num_reached} of {len(result.results)}")
            row += _threshold_cells(result.to_threshold("env_steps"), result.to_threshold("wall_s"))
        table.append(row)
    return table


def _best_cells(result: RunResult) -> list[str]:
    if (best := result.run.best) is None:
        return [MISSING, MISSING]
    score = "not measured" if result.best_score is None else score_text(result.best_score)
    return [f"update {best.update} of {best.last_update}", score]


def best_table(report: Report) -> Table:
    """Lists the policy that each run plays when it is named, which need not be the one with the final score."""
    results = [result for group in report.groups for result in group.results if result.run.best]
    rows = ([result.run.name, score_text(result.final), *_best_cells(result)] for result in results)
    return [["run", "final", *_BEST_HEADER], *rows]


def run_table(report: Report) -> Table:
    table = [["group", "run", "seed", "final", *_conditions(report), "at env steps", "at time", *_BEST_HEADER]]
    if report.threshold is not None:
        table[0] += _threshold_header(report)
    for group in report.groups:
        for result in group.results:
            seed = override_value(result.run.config.get("seed"))
            row = [group.group.label, result.run.name, seed, score_text(result.final), *_conditions(report, group)]
            row += [
                short_count(result.final_at("env_steps")),
                _duration(result.final_at("wall_s")),
                *_best_cells(result),
            ]
            table.append(row if report.threshold is None else row + _threshold_cells(**result.to_threshold))
    return table


def settings_table(report: Report) -> Table:
    """Each group's differences in full, since a label may be cut short."""

    def overrides(settings: dict[str, Any]) -> str:
        return " ".join(f"{override_key(key)}={override_value(value)}" for key, value in settings.items())

    return [["group", "settings"], *([one.group.label, overrides(one.group.settings)] for one in report.groups)]


def as_text(report: Report) -> str:
    lines = [f"{report.metric} on {report.title}", *aligned(group_table(report), left=[0])]
    if len(best := best_table(report)) > 1:
        lines += ["", *aligned(best, left=[0])]
    for about, table in comparison_tables.explained_tables(report.comparison).values():
        lines += ["", *textwrap.wrap(about, 120), *aligned(table, left=[0])]
    return "\n".join(lines).replace(MISSING, "-")


def _group_record(report: Report, result: GroupResult) -> dict[str, Any]:
    low, high = result.final_interval or (None, None)
    earliest, latest = result.final_env_steps
    return {
        "label": result.group.label,
        "backend": result.backend,
        "num_runs": len(result.results),
        "final": result.final,
        "final_low": low,
        "final_high": high,
        "final_env_steps_min": earliest,
        "final_env_steps_max": latest,
        "num_reached": None if report.threshold is None else result.num_reached,
        "env_steps_to_threshold": result.to_threshold("env_steps"),
        "wall_s_to_threshold": result.to_threshold("wall_s"),
    }


def _group_context(result: GroupResult) -> dict[str, Any]:
    return asdict(result.conditions) | {"task": result.task, "algorithm": result.algorithm}


def _run_record(result: RunResult) -> dict[str, Any]:
    seed = result.run.config.get("seed")
    return {
        "path": result.run.name,
        "seed": seed if isinstance(seed, int) else None,
        "finished": result.run.finished,
        "final": result.final,
        "final_env_steps": int(result.final_at("env_steps")),
        "final_wall_s": result.final_at("wall_s"),
        "best_update": result.run.best.update if result.run.best else None,
        "best_score": result.best_score,
        **{f"{axis}_to_threshold": time for axis, time in result.to_threshold.items()},
    }


def as_document(report: Report) -> dict[str, Any]:
    def curves(result: GroupResult) -> dict[str, Any]:
        return {
            axis: {
                name: [None if math.isnan(value) else value for value in values.tolist()]
                for name, values in asdict(curve).items()
            }
            for axis, curve in result.curves.items()
        }

    return {
        "format_version": FORMAT_VERSION,
        "metric": report.metric,
        "threshold": report.threshold,
        "groups": [
            _group_record(report, result)
            | _group_context(result)
            | {"settings": result.group.settings, "runs": list(map(_run_record, result.results))}
            | {"curves": curves(result)}
            for result in report.groups
        ],
        "skipped": [{"path": name, "reason": reason} for name, reason in report.skipped.items()],
        "notes": report.notes,
        "comparison": comparison_tables.as_record(report.comparison),
    }


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.12g}"
    # A spreadsheet would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def as_csv(report: Report) -> str:
    """One row for each group."""
    shared = {"metric": report.metric, "threshold": report.threshold, "format_version": FORMAT_VERSION}
    records = [_group_record(report, result) | shared | _group_context(result) for result in report.groups]
    return csv_text([records[0], *(record.values() for record in records)])


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()
