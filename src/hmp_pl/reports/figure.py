"""Draws the curves. Importing this needs the plots extra."""

import io
import math
import textwrap
from collections.abc import Iterator, Sequence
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
from hmp_pl.reports.results import GroupResult
from hmp_pl.reports.statistics import MIN_RUNS_FOR_INTERVAL, Curve
from hmp_pl.reports.summary import Report
from hmp_pl.reports.tables import counted, short_count, time_unit

# Okabe and Ito's palette, less the yellow that vanishes on white. Markers tell apart groups that share a colour.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
_MARKERS = "os^Dv"
MAX_GROUPS_DRAWN = 14

_INK, _MUTED, _RULE = "#1c2530", "#5b6673", "#e6e9ed"
_LEFT, _RIGHT, _PANEL_GAP, _CHART_GAP = 0.8, 0.2, 0.22, 0.7  # inches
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
class Layout:
    """Lengths are in inches. Letters keep their size, so a narrow figure stays legible on a small screen."""

    width: float
    edge: float
    panel_height: float
    title: float  # in points
    stacked: bool  # the charts are one above the other

    def wrap(self, text: str, letters_per_inch: float) -> list[str]:
        return textwrap.wrap(text, int(letters_per_inch * self.width), break_on_hyphens=False)


WIDE = Layout(width=10.0, edge=0.2, panel_height=3.1, title=14, stacked=False)
NARROW = Layout(width=3.5, edge=0.08, panel_height=2.0, title=11, stacked=True)


@dataclass(frozen=True)
class Pen:
    colour: str
    marker: str

    def sample(self, scale: float = 1) -> Line2D:
        """What a legend shows of it."""
        return Line2D([], [], color=self.colour, marker=self.marker, markersize=5.5 * scale, linewidth=2 * scale)


def choose_pens(report: Report) -> dict[str, Pen]:
    """By label, for the groups that are drawn: those with the highest final scores, if there are too many."""
    best = {one.group.label for one in sorted(report.groups, key=lambda one: -one.final)[:MAX_GROUPS_DRAWN]}
    return pens_for([one.group.label for one in report.groups if one.group.label in best])


def pens_for(labels: Sequence[str]) -> dict[str, Pen]:
    return {
        label: Pen(_COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)])
        for index, label in enumerate(labels)
    }


@contextmanager
def house_style() -> Iterator[None]:
    """Within this, the same drawing gives the same bytes, whatever the user's matplotlibrc says."""
    with mpl.style.context(["default", _STYLE]):
        yield


def as_file(figure: Figure, image_format: str, dpi: int = 180) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format=image_format, dpi=dpi, metadata=_UNDATED[image_format])
    return image.getvalue()


def render(report: Report, image_format: str, layout: Layout = WIDE) -> bytes:
    with house_style():
        return as_file(draw(report, layout), image_format)


def draw(report: Report, layout: Layout = WIDE) -> Figure:
    pens = choose_pens(report)
    drawn = [(one, pens[one.group.label]) for one in report.groups if one.group.label in pens]
    # A run that ends a little early on the clock is normal, and dashes are enough to show it.
    uneven = any(_thins_out(one) for one, _ in drawn)
    title = layout.wrap(textwrap.shorten(report.title, 200), letters_per_inch=9 if layout.stacked else 7.5)
    about = layout.wrap(", ".join(filter(None, [str(report.conditions or "")[:300], report.backends])), 12)
    labels = [layout.wrap(_legend_label(one, report), 11 if layout.stacked else 12.5) for one, _ in drawn]
    widest = max(len(line) for label in labels for line in label)
    columns = 1 if any(label[1:] for label in labels) else int(13 * layout.width) // (8 + widest)
    columns = min(len(labels), max(1, columns))
    caption = layout.wrap(_caption(report, [one for one, _ in drawn]), 15)

    legend_at = 0.24 + 0.25 * len(title) + 0.18 * len(about)  # inches from the top
    legend_lines = sum(0.75 * len(label) + 0.25 for label in labels)
    top = legend_at + 0.2 + _LINE * math.ceil(legend_lines / columns)
    heights = [layout.panel_height, 0.6] if uneven else [layout.panel_height]
    figure, grid = _empty_panels(layout, heights, top=top, bottom=0.7 + 0.16 * len(caption))
    for axis, panels in zip(AXES, grid.T, strict=True):
        draw_column(list(panels), axis, drawn, ticks=4 if layout.stacked else 6)
    _finish_scores(list(grid[0]), report)
    for panels in grid.T[: None if layout.stacked else 1]:
        panels[0].set_ylabel(report.metric)
        if uneven:
            _finish_counts(panels[1], max(len(one.results) for one, _ in drawn))

    inches, edge, height = figure.dpi_scale_trans, layout.edge, figure.get_figheight()
    figure.text(edge, height - 0.16, "\n".join(title), transform=inches, size=layout.title, weight="bold", va="top")
    figure.text(edge, height - 0.18 - 0.25 * len(title), "\n".join(about), transform=inches, color=_MUTED, va="top")
    figure.legend(
        [pen.sample() for _, pen in drawn],
        ["\n".join(label) for label in labels],
        loc="upper left",
        bbox_to_anchor=(edge, height - legend_at),
        bbox_transform=inches,
        ncols=columns,
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        fontsize=9.5,
    )
    figure.text(edge, 0.12, "\n".join(caption), transform=inches, size=8, color=_MUTED, va="bottom", linespacing=1.4)
    return figure


def _empty_panels(layout: Layout, heights: list[float], *, top: float, bottom: float) -> tuple[Figure, np.ndarray]:
    """A figure, and its panels as [score or count, axis]. Lengths are in inches."""
    chart = sum(heights) + _PANEL_GAP * (len(heights) - 1)
    rows, columns = (len(AXES), 1) if layout.stacked else (1, len(AXES))
    height = top + rows * chart + (rows - 1) * _CHART_GAP + bottom
    figure = Figure(figsize=(layout.width, height))
    charts = figure.add_gridspec(
        rows,
        columns,
        left=_LEFT / layout.width,
        right=1 - _RIGHT / layout.width,
        top=1 - top / height,
        bottom=bottom / height,
        wspace=0.06,
        hspace=_CHART_GAP / chart,
    )
    gap = _PANEL_GAP * len(heights) / sum(heights)
    cells = [charts[axis].subgridspec(len(heights), 1, height_ratios=heights, hspace=gap) for axis in range(len(AXES))]
    grid = np.full((len(heights), len(AXES)), None)
    for row, axis in np.ndindex(grid.shape):
        panel = grid[row, axis] = figure.add_subplot(cells[axis][row], sharex=grid[0, axis], sharey=grid[row, 0])
        panel.tick_params(labelbottom=row == len(heights) - 1, labelleft=layout.stacked or axis == 0)
    return figure, grid


def _thins_out(result: GroupResult) -> bool:
    return bool((result.curves["env_steps"].num_runs < len(result.results)).any())


def _legend_label(result: GroupResult, report: Report) -> str:
    conditions = "" if report.conditions else f", {textwrap.shorten(str(result.conditions), 115)}"
    return f"{result.group.label}  ({counted(len(result.results), 'run')}{conditions})"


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
        parts.append(f"{counted(len(report.skipped), 'run')} without this metric left out.")
    return " ".join(parts)


def draw_column(
    panels: list[Axes], axis: str, drawn: list[tuple[GroupResult, Pen]], *, ticks: int, scale: float = 1
) -> None:
    """The scores go in the first panel, and the counts of runs in any other. `scale` is that of lines and markers."""
    end = max(one.curves[axis].x[-1] for one, _ in drawn)
    unit, length = time_unit(end) if axis == "wall_s" else ("", 1)
    for index, (result, pen) in enumerate(drawn):
        curve = result.curves[axis]
        if _shows_runs(result, len(drawn)):
            for series in (one.series[axis] for one in result.results):
                panels[0].plot(series.x / length, series.y, color=pen.colour, linewidth=0.7 * scale, alpha=0.45)
        _draw_curve(panels[0], curve, length, len(result.results), pen, scale)
        for counts in panels[1:]:
            # Nudged, so that equal counts do not hide each other.
            nudged = _runs_between(curve) + 0.4 * (index - (len(drawn) - 1) / 2) / (len(drawn) + 1)
            counts.stairs(nudged, curve.x / length, color=pen.colour, linewidth=1.1, baseline=None)
    panels[-1].set_xlim(0, 1.02 * end / length or 1)
    panels[-1].set_xlabel(f"wall time ({unit})" if unit else "env steps")
    panels[-1].xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10]))
    panels[-1].xaxis.set_major_formatter(FuncFormatter(lambda value, _: short_count(value)))


def _runs_between(curve: Curve) -> np.ndarray:
    """How many runs stand behind the stretch from each point to the next."""
    return np.minimum(curve.num_runs[:-1], curve.num_runs[1:])


def _draw_curve(panel: Axes, curve: Curve, unit: float, group_size: int, pen: Pen, scale: float) -> None:
    x = curve.x / unit
    width = scale * (2.0 if len(x) < 200 else 1.3)
    panel.fill_between(x, curve.low, curve.high, color=pen.colour, alpha=0.16, linewidth=0)
    complete = _runs_between(curve) == group_size
    changes = np.flatnonzero(np.diff(complete)) + 1
    for stretch in np.split(np.arange(len(complete)), changes):
        if len(stretch):
            points = slice(stretch[0], stretch[-1] + 2)
            style, share = ("-", 1.0) if complete[stretch[0]] else ((0, (3, 1.6)), 0.65)
            panel.plot(x[points], curve.iqm[points], color=pen.colour, lw=width * share, linestyle=style, zorder=3)
    # Marked are the last point with the most runs behind it, and any that no line touches.
    joined = _runs_between(curve) > 0
    marked = ~np.append(joined, False) & ~np.insert(joined, 0, False)
    marked[np.flatnonzero(curve.num_runs == curve.num_runs.max())[-1]] = True
    panel.plot(
        x[marked], curve.iqm[marked], pen.marker, color=pen.colour, ms=6.5 * scale, mec="white", mew=scale, zorder=4
    )


def scale_scores(panel: Axes, metric: str) -> None:
    if metric.endswith("win_rate"):
        panel.set_ylim(-0.02, 1.03)
        panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _finish_scores(panels: list[Axes], report: Report) -> None:
    scale_scores(panels[0], report.metric)
    if report.threshold is not None:
        for panel in panels:
            panel.axhline(report.threshold, color=_MUTED, linewidth=0.9, linestyle=(0, (1, 2.5)))


def _finish_counts(panel: Axes, most: int) -> None:
    panel.set_ylabel("runs")
    panel.set_ylim(0, most * 1.1 + 0.2)
    panel.set_yticks(range(most + 1) if most <= 3 else [0, most // 2, most])
    panel.tick_params(axis="y", labelsize=8)
