"""Draws the curves. Importing this needs the plots extra."""

import io
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from hmp_pl.reports.reading import AXES
from hmp_pl.reports.statistics import MIN_RUNS_FOR_INTERVAL, Curve
from hmp_pl.reports.summary import GroupResult, Report, counted
from hmp_pl.reports.tables import short_count, time_unit

# Okabe and Ito's palette, less the yellow that vanishes on white. Markers tell apart groups that share a colour.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
_MARKERS = "os^Dv"
MAX_GROUPS_DRAWN = 14

_INK, _MUTED, _RULE = "#1c2530", "#5b6673", "#e6e9ed"
_WIDTH, _LEFT, _RIGHT = 10.0, 0.8, 0.25  # inches
_LINE = 0.21  # of the legend and the caption, in inches
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 10,
    "text.color": _INK,
    "axes.labelcolor": _INK,
    "axes.edgecolor": "#aab2bc",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": _RULE,
    "xtick.color": "#aab2bc",
    "xtick.labelcolor": _MUTED,
    "ytick.labelcolor": _MUTED,
    "ytick.major.size": 0,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "hmp_pl",
}
_UNDATED: dict[str, dict[str, Any]] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}


@dataclass(frozen=True)
class Pen:
    colour: str
    marker: str


def choose_pens(report: Report) -> dict[str, Pen]:
    """By label, for the groups that are drawn: those with the highest final scores, if there are too many."""
    best = {one.group.label for one in sorted(report.groups, key=lambda one: -one.final)[:MAX_GROUPS_DRAWN]}
    labels = [one.group.label for one in report.groups if one.group.label in best]
    return {
        label: Pen(_COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)])
        for index, label in enumerate(labels)
    }


@contextmanager
def house_style() -> Iterator[None]:
    """Within this, the same drawing gives the same bytes, whatever the user's matplotlibrc says."""
    with mpl.style.context(["default", _STYLE]):
        yield


def as_file(figure: Figure, image_format: str) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format=image_format, dpi=180, metadata=_UNDATED[image_format])
    return image.getvalue()


def render(report: Report, image_format: str) -> bytes:
    with house_style():
        return as_file(draw(report), image_format)


def draw(report: Report) -> Figure:
    pens = choose_pens(report)
    drawn = [(one, pens[one.group.label]) for one in report.groups if one.group.label in pens]
    # A run that ends a little early on the clock is normal, and dashes are enough to show it.
    uneven = any(_thins_out(one) for one, _ in drawn)
    entries = [_legend_entry(one, pen) for one, pen in drawn]
    columns = min(len(entries), max(1, 130 // (8 + max(len(str(entry.get_label())) for entry in entries))))
    caption = textwrap.wrap(_caption(report, [one for one, _ in drawn]), 150)

    top = 0.72 + _LINE * -(-len(entries) // columns)
    bottom = 0.7 + 0.16 * len(caption)
    heights = [3.1, 0.6] if uneven else [3.2]
    height = top + sum(heights) + bottom
    figure = Figure(figsize=(_WIDTH, height))
    margins = {"left": _LEFT / _WIDTH, "right": 1 - _RIGHT / _WIDTH, "top": 1 - top / height, "bottom": bottom / height}
    grid = figure.subplots(
        len(heights),
        len(AXES),
        sharex="col",
        sharey="row",
        squeeze=False,
        height_ratios=heights,
        gridspec_kw=margins | {"wspace": 0.06, "hspace": 0.12},
    )
    for axis, panels in zip(AXES, grid.T, strict=True):
        _draw_column(list(panels), axis, drawn)
    _finish_scores(list(grid[0]), report)
    if uneven:
        _finish_counts(grid[1, 0], max(len(one.results) for one, _ in drawn))

    inches, edge = figure.dpi_scale_trans, 0.2
    figure.text(edge, height - 0.36, report.title[:70], transform=inches, size=14, weight="bold")
    figure.text(_WIDTH - _RIGHT, height - 0.36, report.backends, transform=inches, color=_MUTED, ha="right")
    figure.legend(
        entries,
        [str(entry.get_label()) for entry in entries],
        loc="upper left",
        bbox_to_anchor=(edge, height - 0.52),
        bbox_transform=inches,
        ncols=columns,
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        fontsize=9.5,
    )
    figure.text(edge, 0.12, "\n".join(caption), transform=inches, size=8, color=_MUTED, va="bottom", linespacing=1.4)
    return figure


def _thins_out(result: GroupResult) -> bool:
    return bool((result.curves["env_steps"].num_runs < len(result.results)).any())


def _legend_entry(result: GroupResult, pen: Pen) -> Line2D:
    label = f"{textwrap.shorten(result.group.label, 115)}  ({counted(len(result.results), 'run')})"
    return Line2D([], [], color=pen.colour, marker=pen.marker, markersize=5.5, linewidth=2, label=label)


def _shows_runs(result: GroupResult, num_groups: int) -> bool:
    """Single runs are drawn where there is no band to show their spread, or no other group for them to hide."""
    count = len(result.results)
    return 1 < count < MIN_RUNS_FOR_INTERVAL or (num_groups == 1 and 1 < count <= 10)


def _caption(report: Report, drawn: list[GroupResult]) -> str:
    sizes = [len(one.results) for one in drawn]
    centre = "interquartile mean" if max(sizes) > 3 else "mean"
    parts = [f"Line: {centre} over runs." if max(sizes) > 1 else "Each line is a single run, so there is no band."]
    if max(sizes) >= MIN_RUNS_FOR_INTERVAL:
        parts.append(f"Band: 95% bootstrap interval, where {MIN_RUNS_FOR_INTERVAL} or more runs have data.")
    if any(_shows_runs(one, len(drawn)) for one in drawn):
        parts.append("Thin: single runs.")
    if any((curve.num_runs < len(one.results)).any() for one in drawn for curve in one.curves.values()):
        parts.append("Dashed: only some runs have data.")
    if report.threshold is not None:
        parts.append(f"Dotted: the threshold ({report.threshold:g}).")
    if len(drawn) < len(report.groups):
        parts.append(f"Only the {len(drawn)} of {len(report.groups)} groups with the highest final scores are drawn.")
    if report.skipped:
        parts.append(f"{counted(len(report.skipped), 'run')} without usable data left out.")
    return " ".join(parts)


def _draw_column(panels: list[Axes], axis: str, drawn: list[tuple[GroupResult, Pen]]) -> None:
    end = max(one.curves[axis].x[-1] for one, _ in drawn)
    unit, length = time_unit(end) if axis == "wall_s" else ("", 1)
    for index, (result, pen) in enumerate(drawn):
        curve = result.curves[axis]
        if _shows_runs(result, len(drawn)):
            for series in (one.series[axis] for one in result.results):
                panels[0].plot(series.x / length, series.y, color=pen.colour, linewidth=0.7, alpha=0.45)
        _draw_curve(panels[0], curve, length, len(result.results), pen)
        for counts in panels[1:]:
            # Nudged, so that equal counts do not hide each other.
            nudged = _runs_between(curve) + 0.4 * (index - (len(drawn) - 1) / 2) / (len(drawn) + 1)
            counts.stairs(nudged, curve.x / length, color=pen.colour, linewidth=1.1, baseline=None)
    panels[-1].set_xlim(0, 1.02 * end / length or 1)
    panels[-1].set_xlabel(f"wall time ({unit})" if unit else "env steps")
    panels[-1].xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    panels[-1].xaxis.set_major_formatter(FuncFormatter(lambda value, _: short_count(value)))


def _runs_between(curve: Curve) -> np.ndarray:
    """How many runs stand behind the stretch from each point to the next."""
    return np.minimum(curve.num_runs[:-1], curve.num_runs[1:])


def _draw_curve(panel: Axes, curve: Curve, unit: float, group_size: int, pen: Pen) -> None:
    x = curve.x / unit
    width = 2.0 if len(x) < 200 else 1.3
    panel.fill_between(x, curve.low, curve.high, color=pen.colour, alpha=0.16, linewidth=0)
    complete = _runs_between(curve) == group_size
    changes = np.flatnonzero(np.diff(complete)) + 1
    for stretch in np.split(np.arange(len(complete)), changes):
        if len(stretch):
            points = slice(stretch[0], stretch[-1] + 2)
            style, scale = ("-", 1.0) if complete[stretch[0]] else ((0, (3, 1.6)), 0.65)
            panel.plot(x[points], curve.iqm[points], color=pen.colour, lw=width * scale, linestyle=style, zorder=3)
    # Marked are the last point with the most runs behind it, and any that no line touches.
    joined = _runs_between(curve) > 0
    marked = ~np.append(joined, False) & ~np.insert(joined, 0, False)
    marked[np.flatnonzero(curve.num_runs == curve.num_runs.max())[-1]] = True
    panel.plot(x[marked], curve.iqm[marked], pen.marker, color=pen.colour, markersize=6.5, mec="white", zorder=4)


def _finish_scores(panels: list[Axes], report: Report) -> None:
    is_share = report.metric.endswith("win_rate")
    panels[0].set_ylabel(report.metric)
    if is_share:
        panels[0].set_ylim(-0.02, 1.03)
        panels[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if report.threshold is not None:
        for panel in panels:
            panel.axhline(report.threshold, color=_MUTED, linewidth=0.9, linestyle=(0, (1, 2.5)))


def _finish_counts(panel: Axes, most: int) -> None:
    panel.set_ylabel("runs")
    panel.set_ylim(0, most * 1.1 + 0.2)
    panel.set_yticks(range(most + 1) if most <= 3 else [0, most // 2, most])
    panel.tick_params(axis="y", labelsize=8)
