"""`hmp-pl report`"""

import argparse
import functools
import json
import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hmp_pl.commands.composition import group_options, load_config
from hmp_pl.envs.catalogue import kind_named
from hmp_pl.errors import UserError
from hmp_pl.reports import tables
from hmp_pl.reports.summary import WIN_RATE_THRESHOLD, Report, summarise
from hmp_pl.schema.settings import flatten
from hmp_pl.system.extras import require_extra
from hmp_pl.system.files import check_output, write_atomically

_SUFFIXES = (".html", ".png", ".pdf", ".csv")
_GROUPS = ("env", "opponent", "algo", "model", "rollout")
_SCALES = ("horizon_env_steps", "env.num_envs")  # the defaults of other settings are computed from these


@functools.cache
def _composed(*overrides: str) -> dict[str, Any]:
    return flatten(load_config(overrides).model_dump(mode="json"))


def _presets(config: Mapping[str, Any]) -> dict[str, Any]:
    """Only built-in names and whole numbers are passed on, since Hydra would evaluate whatever a file holds."""
    names = {group: str(config.get(f"{group}.name")) for group in _GROUPS}
    names["algo"] = str(config.get("algo.extends") or names["algo"])
    overrides = [f"{group}={name}" for group, name in names.items() if name in group_options(group)]
    if names["env"] not in group_options("env"):
        overrides += kind_named(config.get("env.kind")).nearest_preset(config)
    if names["opponent"] == "frozen":
        overrides.append("opponent.players=standard")  # it has no default, and needs someone
    for group in ("algo", "model"):
        if (name := str(config.get(f"opponent.{group}.name"))) != names[group] and name in group_options(group):
            overrides.append(f"opponent.{group}.name={name}")
    scales = [f"{key}={value}" for key in _SCALES if type(value := config.get(key)) is int and value > 0]
    try:
        # The scales themselves keep their defaults, so that a changed one counts as an override.
        return _composed(*overrides, *scales) | {key: _composed(*overrides)[key] for key in _SCALES}
    except UserError:  # these choices are valid only with further overrides
        return _composed()


def _content(report: Report, output: Path) -> bytes:
    kind = output.suffix.lower().removeprefix(".")
    if kind == "csv":
        return tables.as_csv(report).encode()
    from hmp_pl.reports import figure, page

    return page.as_html(report).encode() if kind == "html" else figure.render(report, kind)


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hmp-pl report",
        description="Group runs by the settings in which they differ, draw their curves and tabulate their scores.",
    )
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run folder, a folder of runs or a checkpoint")
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="FILE",
        help=".html for everything, .png or .pdf for the curves, .csv for the table; may be repeated",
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
    outputs = [check_output(name, _SUFFIXES) for name in options.output]
    for output in outputs:
        if output.suffix.lower() != ".csv":
            require_extra("plots", f"a {output.suffix} report")
    report = summarise(options.runs, _presets, metric=options.metric, threshold=options.threshold)
    for output in outputs:
        write_atomically(output, _content(report, output))
    print(json.dumps(tables.as_document(report)) if options.json else tables.as_text(report), flush=True)
    for line in (*report.remarks, *(f"wrote {output}" for output in outputs)):
        print(line, file=sys.stderr)
