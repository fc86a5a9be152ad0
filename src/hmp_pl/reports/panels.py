"""Figures of one panel, as wide as a paper's column, with no title. Importing this needs the plots extra."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hmp_pl.errors import UserError
from hmp_pl.reports import figure as curves
from hmp_pl.reports.across_tasks import Estimate
from hmp_pl.reports.comparison import MAX_ALGORITHMS, Comparison, Task
from hmp_pl.reports.comparison_tables import STATISTICS
from hmp_pl.reports.figure import Pen
from hmp_pl.reports.labels import told_apart
from hmp_pl.reports.tables import metric_name

WIDTH = 3.25  # in inches, the narrowest column of the usual two-column styles
STYLE: dict[Any, Any] = {"font.size": 8, "figure.labelsize": 8}
_AXES = {"curves": "env_steps", "time": "wall_s"}
_LINE = 0.14  # the height of a line of text, in inches


def render(comparison: Comparison, kind: str, image_format: str) -> dict[str, bytes]:
    """The files of one kind. Curves have one for each task, by its name; any other kind has one, with no name."""
    with curves.house_style(), mpl.rc_context(STYLE):
        return {name: curves.as_file(one, image_format, dpi=300) for name, one in draw(comparison, kind).items()}


def file_names(tasks: Sequence[str]) -> list[str]:
    """Some file systems ignore case, and all limit the length of a name."""
    names = told_apart([re.sub(r"[^\w.]+", "_", task).strip("_").lower()[:60] for task in tasks])
    return [name.replace(" #", "-") for name in names]


def draw(comparison: Comparison, kind: str) -> dict[str, Figure]:
    if comparison.obstacle and (kind not in _AXES or len(comparison.algorithms) > MAX_ALGORITHMS):
        raise UserError(f"cannot draw {kind}, as {comparison.obstacle}")
    pens = curves.pens_for(comparison.algorithms)
    if kind in _AXES:
        return {task.name: _curves(task, _AXES[kind], pens) for task in comparison.tasks}
    if kind == "profiles":
        return {"": _profiles(comparison, pens)}
    if kind == "improvement":
        return {"": _improvement(comparison, pens)}
    panel = _intervals({name: own[kind] for name, own in comparison.aggregates.items()}, pens)
    panel.set_xlabel(f"normalised {STATISTICS[kind]}")
    return {"": _figure_of(panel)}


def _panel(height: float) -> Axes:
    figure = Figure(figsize=(WIDTH, height))
    figure.set_layout_engine("constrained", w_pad=0.03, h_pad=0.03)
    return figure.subplots()


def _figure_of(panel: Axes) -> Figure:
    assert isinstance(panel.figure, Figure)
    return panel.figure


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, break_on_hyphens=False)


def _panel_with_legend(pens: Mapping[str, Pen]) -> Axes:
    """The legend is above the panel, where it can hide no data, and the figure grows to hold it."""
    labels = [_wrapped(name, 36) for name in pens]
    widest = max(len(line) for label in labels for line in label.splitlines())
    num_rows = -(-len(labels) // max(1, 46 // (widest + 5)))
    panel = _panel(1.95 + _LINE * (1.2 * num_rows + sum(label.count("\n") for label in labels)))
    panel.figure.legend(
        [pen.sample(scale=0.7) for pen in pens.values()],
        labels,
        loc="outside upper center",
        ncols=-(-len(labels) // num_rows),
        frameon=False,
        borderpad=0,
        columnspacing=1,
        handlelength=1.6,
        handletextpad=0.4,
    )
    return panel


def _curves(task: Task, axis: str, pens: Mapping[str, Pen]) -> Figure:
    panel = _panel_with_legend({name: pens[name] for name in task.cells})
    curves.draw_column([panel], axis, [(cell, pens[name]) for name, cell in task.cells.items()], ticks=4, scale=0.7)
    curves.scale_scores(panel, task.first.metric)
    panel.set_ylabel(_wrapped(metric_name(task.first.metric), 26))
    return _figure_of(panel)


def _profiles(comparison: Comparison, pens: Mapping[str, Pen]) -> Figure:
    panel, x = _panel_with_legend(pens), comparison.thresholds
    for index, (name, points) in enumerate(comparison.profiles.items()):
        value, low, high = np.array([(one.value, one.low, one.high) for one in points], dtype=float).T
        pen = pens[name]
        panel.fill_between(x, low, high, color=pen.colour, alpha=0.16, linewidth=0)
        # The markers are staggered, so that lines which coincide can still be told apart, in grey too.
        staggered = (40 * (index + 1) // (len(pens) + 1), 40)
        panel.plot(x, value, color=pen.colour, linewidth=1.2, marker=pen.marker, markersize=3.5, markevery=staggered)
    panel.set(xlim=x[[0, -1]], ylim=(-0.02, 1.03), xlabel="normalised score", ylabel="share of runs above it")
    return _figure_of(panel)


def _intervals(estimates: Mapping[str, Estimate], pens: Mapping[str, Pen]) -> Axes:
    labels = [_wrapped(name, 22) for name in estimates]
    heights = np.array([0.08 + _LINE * (1 + label.count("\n")) for label in labels])
    panel, middles = _panel(0.55 + heights.sum()), heights.cumsum() - heights / 2
    for y, (name, one) in zip(middles, estimates.items(), strict=True):
        pen = pens[name]
        if one.low is not None and one.high is not None:
            panel.barh(y, one.high - one.low, 0.11, one.low, color=pen.colour, alpha=0.35)
        panel.plot(one.value, y, pen.marker, color=pen.colour, markersize=4.5, clip_on=False)
    panel.use_sticky_edges = False
    panel.set_yticks(middles, labels, color=mpl.rcParams["text.color"])
    panel.set_ylim(heights.sum(), 0)
    panel.locator_params(axis="x", nbins=4)
    panel.grid(False, axis="y")
    panel.grid(True, axis="x")
    return panel


def _improvement(comparison: Comparison, pens: Mapping[str, Pen]) -> Figure:
    first, *others = comparison.algorithms
    if not others:
        raise UserError(f"cannot draw improvement, as {first} is the only algorithm")
    panel = _intervals({name: comparison.improvements[first, name] for name in others}, pens)
    panel.axvline(0.5, color="grey", linewidth=0.8, linestyle=":")
    panel.set(xlim=(0, 1), xticks=[0, 0.25, 0.5, 0.75, 1])
    label = _wrapped(f"P({first} scores higher)", 38)
    figure = _figure_of(panel)
    figure.supxlabel(label)
    figure.set_figheight(figure.get_figheight() + _LINE * label.count("\n"))
    return figure
