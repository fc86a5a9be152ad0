"""Finds run folders and reads what a report needs from them. Checkpoints are never loaded."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from hmp_pl.errors import UserError
from hmp_pl.reports.payoff import Payoff
from hmp_pl.reports.statistics import Series
from hmp_pl.runs.folder import FORMAT_VERSION, RunFolder
from hmp_pl.runs.metrics import read_rows
from hmp_pl.runs.peeking import update_of
from hmp_pl.schema.settings import flatten

MAX_RUNS = 1000
MAX_METRICS_MIB = 256
MAX_CONFIG_MIB = 1
AXES = ("env_steps", "wall_s")

_RUN_FILES = {"config.yaml", "metrics.jsonl", "run.json"}
_NOT_RUNS = {"checkpoints", "provenance", "superseded", "wandb"}


class Unusable(Exception):
    """A run that the report leaves out. The message says why."""


@dataclass(frozen=True)
class Best:
    """The update in `best.ckpt`, which plays when the run is named."""

    update: int
    last_update: int  # of the run
    scores: dict[str, float]  # in that update's row, for the metrics asked for


@dataclass(frozen=True)
class Run:
    name: str
    config: dict[str, Any]  # by dotted key
    logged: frozenset[str]  # the names of all its metrics
    series: dict[str, dict[str, Series]]  # by metric and axis, for those asked for that it has
    finished: bool
    damaged_lines: int
    tuned: list[str]  # the keys that were changed while it ran
    payoff: Payoff | None = None
    best: Best | None = None


def printable(text: str) -> str:
    """Control characters and undecodable bytes would upset a terminal or an encoder."""
    return "".join(letter if letter.isprintable() else "\N{REPLACEMENT CHARACTER}" for letter in text)


def find_runs(names: Sequence[str | Path]) -> list[Path]:
    """The run folders at or below each name, or around it if it is a checkpoint. Each is listed once."""
    found: dict[Path, Path] = {}
    for name in names:
        path = Path(name).expanduser()
        if not path.exists():
            raise UserError(f"'{path}' does not exist; give a run folder, a sweep folder or a checkpoint")
        if not path.is_dir():
            if path.suffix != ".ckpt" or path.resolve().parent.name != "checkpoints":
                raise UserError(f"'{path}' is not a checkpoint inside a run folder; give the run's folder")
            path = RunFolder.around(path).path
        is_empty = True
        for folder in _walk(path):
            is_empty = False
            found.setdefault(folder.resolve(), folder)
            if len(found) > MAX_RUNS:
                raise UserError(f"'{path}' takes the report past its limit of {MAX_RUNS} runs; give fewer folders")
        if is_empty:
            raise UserError(f"there is no run in '{path}'; give a folder that holds metrics.jsonl, or one above it")
    return list(found.values())


def _walk(top: Path) -> Iterator[Path]:
    seen = set()
    for name, children, files in os.walk(top, followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen:  # a link has led back
            children.clear()
            continue
        seen.add(folder.resolve())
        is_run = not _RUN_FILES.isdisjoint(files)
        wanted = [child for child in children if not child.startswith(".") and not (is_run and child in _NOT_RUNS)]
        children[:] = sorted(wanted, key=lambda child: child.zfill(9) if child.isdecimal() else child)
        if is_run:
            yield folder


def read_run(path: Path, metrics: Sequence[str]) -> Run:
    folder = RunFolder(path)
    _require_known_version(path / "run.json")
    # Counted first, so that rows which a running job adds meanwhile are not taken for damage.
    num_lines = sum(bool(line.strip()) for line in _read_text(folder.metrics, MAX_METRICS_MIB).splitlines())
    rows = [row for row in read_rows(folder.metrics) if all(_is_number(row.get(axis)) for axis in AXES)]
    if not rows:
        raise Unusable("metrics.jsonl has no complete row")
    config = _read_config(folder.config)
    logged = frozenset(key for row in rows for key, value in row.items() if _is_number(value))
    return Run(
        name=printable(str(path)),
        config=config,
        logged=logged,
        series={metric: {axis: _series(rows, metric, axis) for axis in AXES} for metric in logged & set(metrics)},
        finished=_spent_budget(config, rows[-1]),
        damaged_lines=max(0, num_lines - len(rows)),
        tuned=_tuned_keys(folder.tuning_log),
        payoff=_read_payoff(folder.pool),
        best=_read_best(folder, rows, metrics),
    )


def _read_best(folder: RunFolder, rows: list[dict[str, Any]], metrics: Sequence[str]) -> Best | None:
    if (update := update_of(folder.checkpoints / "best.ckpt")) is None:
        return None
    row = next((row for row in rows if row["update"] == update), {})
    scores = {metric: float(row[metric]) for metric in metrics if _is_number(row.get(metric))}
    return Best(update, max(update, rows[-1]["update"]), scores)


def _is_number(value: Any) -> bool:
    """The bound also rules out NaN, and values whose sums would overflow."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e100


def _series(rows: list[dict[str, Any]], metric: str, axis: str) -> Series:
    points = {row[axis]: row[metric] for row in rows if _is_number(row.get(metric))}
    return Series(*np.array(sorted(points.items()), dtype=float).T)


def _spent_budget(config: dict[str, Any], row: dict[str, Any]) -> bool:
    spent = {"max_updates": row["update"], "max_env_steps": row["env_steps"], "max_minutes": row["wall_s"] / 60}
    # A job looks at the clock a moment after it writes its row.
    spent["max_minutes"] += 0.01
    return any(_is_number(config.get(key)) and amount >= config[key] for key, amount in spent.items())


def _read_payoff(path: Path) -> Payoff | None:
    """The scores stand without it."""
    try:
        return Payoff.model_validate_json(_read_text(path, MAX_METRICS_MIB))
    except (Unusable, ValueError):
        return None


def _tuned_keys(path: Path) -> list[str]:
    changes = [row.get("changes") for row in read_rows(path)] if path.is_file() else []
    return sorted({printable(key) for change in changes if isinstance(change, dict) for key in change})


def _read_text(path: Path, max_mib: int) -> str:
    if not path.is_file():
        raise Unusable(f"it has no {path.name}")
    if path.stat().st_size > max_mib * 2**20:
        raise Unusable(f"{path.name} is larger than the limit of {max_mib} MiB")
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise Unusable(f"{path.name} cannot be read ({error.strerror})") from None


def _require_known_version(path: Path) -> None:
    if not path.exists():
        return
    try:
        version = json.loads(_read_text(path, MAX_CONFIG_MIB))["format_version"]
        is_newer = version > FORMAT_VERSION
    except (KeyError, RecursionError, TypeError, ValueError):
        raise Unusable("run.json is damaged") from None
    if is_newer:
        raise UserError(
            f"'{path.parent}' has format version {version}, and this hmp_pl reads up to {FORMAT_VERSION}; "
            "upgrade hmp_pl"
        )


def _read_config(path: Path) -> dict[str, Any]:
    """Not checked against the schema, so that runs made with other releases can still be compared."""
    text = _read_text(path, MAX_CONFIG_MIB)
    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            raise Unusable("config.yaml uses YAML aliases, which can expand without limit")
        # Through JSON, which turns dates, NaN and odd keys into text.
        config = flatten(json.loads(json.dumps(yaml.safe_load(text), default=str), parse_constant=str))
    except (AttributeError, RecursionError, TypeError, ValueError, yaml.YAMLError):
        raise Unusable("config.yaml is damaged") from None
    if "env.name" not in config:
        raise Unusable("config.yaml names no task")
    return config
