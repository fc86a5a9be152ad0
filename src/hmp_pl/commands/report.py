"""`hmp-pl report`"""

import argparse
import functools
import json
import math
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser

from hmp_pl.commands.composition import group_options, hydra_errors, load_config
from hmp_pl.envs.catalogue import kind_named
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.reports import comparison_tables, formats, latex
from hmp_pl.reports.grouping import is_bookkeeping
from hmp_pl.reports.naming import Label
from hmp_pl.reports.reading import printable
from hmp_pl.reports.summary import WIN_RATE_THRESHOLD, Report, summarise
from hmp_pl.schema.settings import flatten
from hmp_pl.system.extras import require_extra
from hmp_pl.system.files import check_output, write_atomically

_SUFFIXES = (".html", ".png", ".pdf", ".csv", ".tex")
_FIGURES = ("curves", "time", *comparison_tables.STATISTICS, "profiles", "improvement")
_GROUPS = ("env", "opponent", "algo", "model", "rollout")
_UNNAMED_GROUPS = ("experiment", "league")  # a run keeps the values of these, but not which option gave them
# The name ends before the first key, so it may hold an equals sign of its own, as in "KL (w=0.1)".
_LABEL = re.compile(r"\s*(\S.*?)=\s*([+~]*[a-z_][\w.]*=.*)", re.DOTALL)
_SCALES = ("horizon_env_steps", "env.num_envs")  # the defaults of other settings are computed from these


@functools.cache
def _composed(*overrides: str) -> dict[str, Any] | None:
    """None if these choices are valid only with further overrides."""
    try:
        return flatten(load_config(overrides).model_dump(mode="json"))
    except UserError:
        return None


_options = functools.cache(group_options)


def _choices(config: Mapping[str, Any], groups: Sequence[str]) -> list[str]:
    """Only built-in names are passed on, since Hydra would evaluate whatever a file holds."""
    names = {group: str(config.get(f"{group}.name")) for group in _GROUPS}
    names["algo"] = str(config.get("algo.extends") or names["algo"])
    overrides = [f"{group}={names[group]}" for group in groups if names[group] in _options(group)]
    if names["env"] not in _options("env"):
        overrides += kind_named(config.get("env.kind")).nearest_preset(config)
    if "opponent" in groups:
        if names["opponent"] == "frozen":
            overrides.append("opponent.players=standard")  # it has no default, and needs someone
        for group in ("algo", "model"):
            if (name := str(config.get(f"opponent.{group}.name"))) != names[group] and name in _options(group):
                overrides.append(f"opponent.{group}.name={name}")
    return overrides


def _presets(config: Mapping[str, Any]) -> dict[str, Any]:
    overrides = _choices(config, _GROUPS)
    if (usual := _composed(*overrides)) is None:
        return _composed() or {}
    scales = [f"{key}={n}" for key in _SCALES if type(n := config.get(key)) is int and 0 < n != usual[key]]
    # The scales themselves keep their defaults, so that a changed one counts as an override.
    return (_composed(*overrides, *scales) or usual) | {key: usual[key] for key in _SCALES}


def _set_by(presets: Sequence[str], others: Sequence[str], config: Mapping[str, Any]) -> dict[str, Any] | None:
    """The values that the presets change for this run's task and algorithm, or None if there are none."""
    base = [*_choices(config, ("env", "algo")), *others]
    before, after = _composed(*base) or {}, _composed(*base, *presets) or {}
    return {key: value for key, value in after.items() if value != before.get(key) and not is_bookkeeping(key)} or None


def _label(text: str) -> Label:
    if not (found := _LABEL.fullmatch(text)):
        raise UserError(f"--label should be NAME=OVERRIDES, as in 'Ours=algo=mappo algo.clip=0.1'; got {text!r}")
    try:
        words = shlex.split(found[2])
    except ValueError:
        raise UserError(f"--label {text!r} has a quotation that is not closed") from None
    with hydra_errors():
        parsed = OverridesParser.create().parse_overrides(words)
    values: dict[str, Any] = {}
    presets, others = [], []
    for word, one in zip(words, parsed, strict=True):
        key = one.key_or_group
        if one.is_sweep_override() or one.is_delete():
            raise UserError(f"--label takes one value for a key, got {word!r}; repeat the option with the same name")
        if key in _UNNAMED_GROUPS:
            if (option := str(one.value())) not in _options(key):
                raise UserError(unknown_name(key, option, _options(key)))
            presets.append(word)
        else:
            is_choice = key in _GROUPS or key in ("opponent.algo", "opponent.model")
            values |= flatten({f"{key}.name" if is_choice else key: one.value()})
            others.append(word)
    return Label(printable(found[1].strip()), values, functools.partial(_set_by, presets, others) if presets else None)


def _range(text: str) -> tuple[str, tuple[float, float]]:
    task, _, ends = text.rpartition("=")
    try:
        low, high = map(float, ends.split(","))
    except ValueError:
        low = high = math.nan
    if not (task and 1e-100 < high - low < 1e100):
        raise UserError(f"--range should be TASK=LOW,HIGH with LOW below HIGH, as in pendulum=-1200,0; got {text!r}")
    return task, (low, high)


def _format_of(output: Path) -> str:
    return output.suffix.lower().removeprefix(".")


def _table(report: Report, output: Path) -> bytes:
    if _format_of(output) == "tex":
        return latex.as_latex(report.comparison).encode()
    return formats.csv_text(comparison_tables.csv_rows(report.comparison)).encode()


def _content(report: Report, output: Path) -> bytes:
    if (kind := _format_of(output)) == "tex":
        return _table(report, output)
    if kind == "csv":
        return formats.as_csv(report).encode()
    from hmp_pl.reports import figure, page

    return page.as_html(report).encode() if kind == "html" else figure.render(report, kind)


def _figures(report: Report, kind: str, output: Path) -> list[tuple[Path, bytes]]:
    from hmp_pl.reports import panels

    images = panels.render(report.comparison, kind, _format_of(output))
    paths = [output.with_stem(f"{output.stem}-{name}") for name in panels.file_names(list(images))]
    return list(zip(paths if len(images) > 1 else [output], images.values(), strict=True))


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hmp-pl report",
        description="Group runs by the settings in which they differ, draw their curves and tabulate their scores.",
        epilog="-o, --table, --figure, --label and --range may be repeated.",
    )
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run folder, a folder of runs or a checkpoint")
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="FILE",
        help=".html for everything, .png or .pdf for the curves, .csv for the groups, .tex for tasks by algorithms",
    )
    parser.add_argument(
        "--table", action="append", default=[], metavar="FILE", help="write tasks by algorithms as .csv or .tex"
    )
    parser.add_argument(
        "--figure",
        action="append",
        default=[],
        nargs=2,
        metavar=("KIND", "FILE"),
        help=f"draw one panel for a paper as .pdf or .png; the kinds are {', '.join(_FIGURES)}",
    )
    parser.add_argument(
        "--label",
        action="append",
        default=[],
        metavar="NAME=OVERRIDES",
        help="your name for an algorithm or a task, as in 'Ours=algo=mappo algo.clip=0.1'",
    )
    parser.add_argument(
        "--range",
        action="append",
        default=[],
        metavar="TASK=LOW,HIGH",
        help="the scores that count as 0 and 1 across tasks; default: 0 and 1 for a win rate, else those measured",
    )
    parser.add_argument(
        "--metric", metavar="KEY", help="a key of metrics.jsonl; default: eval/win_rate, or else eval/return"
    )
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="X",
        help=f"time how long the metric takes to rise to this; default for a win rate: {WIN_RATE_THRESHOLD}",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON document, curves included")
    options = parser.parse_intermixed_args(arguments)
    if options.threshold is not None and not math.isfinite(options.threshold):
        raise UserError(f"--threshold should be a finite number, got {options.threshold}")
    labels, ranges = list(map(_label, options.label)), dict(map(_range, options.range))
    for kind in {kind for kind, _ in options.figure}.difference(_FIGURES):
        raise UserError(unknown_name("kind of figure", kind, _FIGURES))
    outputs = [check_output(name, _SUFFIXES) for name in options.output]
    by_task = [check_output(name, (".csv", ".tex")) for name in options.table]
    figures = [(kind, check_output(name, (".pdf", ".png"))) for kind, name in options.figure]
    paths = [*outputs, *by_task, *(path for _, path in figures)]
    for path in paths:
        if [other.resolve() for other in paths].count(path.resolve()) > 1:
            raise UserError(f"'{path}' is named twice; give each output a file of its own")
        if _format_of(path) not in ("csv", "tex"):
            require_extra("plots", f"a {path.suffix} report")
    report = summarise(
        options.runs, _presets, metric=options.metric, threshold=options.threshold, labels=labels, ranges=ranges
    )
    # A figure may be refused, so nothing is written until all are drawn.
    files = [file for kind, path in figures for file in _figures(report, kind, path)]
    files += [(path, _content(report, path)) for path in outputs] + [(path, _table(report, path)) for path in by_task]
    for path, content in files:
        write_atomically(path, content)
    print(json.dumps(formats.as_document(report)) if options.json else formats.as_text(report), flush=True)
    for line in (*report.remarks, *(f"wrote {path}" for path, _ in files)):
        print(line, file=sys.stderr)
