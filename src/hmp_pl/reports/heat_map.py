"""A grid of win rates, as the policy matrix and a tournament draw it. Importing this needs the plots extra."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from hmp_pl.reports.figure import house_style


class Rated(Protocol):
    @property
    def win_rate(self) -> float: ...

    @property
    def win_rate_interval(self) -> tuple[float, float]: ...


@contextmanager
def titled_figure(title: str, width: float, height: float) -> Iterator[Figure]:
    with house_style():
        figure = Figure(figsize=(max(6.5, width), height))
        figure.set_layout_engine("constrained", w_pad=0.08, h_pad=0.08)
        figure.suptitle(f"{title}, 95% intervals", x=0.01, ha="left", fontsize=10)
        yield figure


def draw_colour_bar(mesh: QuadMesh, label: str, num_rows: int) -> None:
    bar = mesh.figure.colorbar(mesh, label=label, pad=0.02, aspect=6 * num_rows + 4)
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(labelsize=9)


def draw_win_rates(
    axes: Axes,
    cells: Sequence[Sequence[Rated | None]],
    rows: Sequence[str],
    columns: Sequence[str],
    *,
    colours: str,
    remarks: Sequence[Sequence[str]] | None = None,
) -> QuadMesh:
    """Each cell is a unit square, with the first row on top. None leaves one blank, and a remark is a further line."""
    rates = [[np.nan if cell is None else cell.win_rate for cell in row] for row in cells]
    mesh = axes.pcolormesh(rates, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=1.5)
    for y, row in enumerate(cells):
        for x, cell in enumerate(row):
            if cell is None:
                continue
            brightness = np.dot(mesh.cmap(float(cell.win_rate))[:3], (0.299, 0.587, 0.114))
            style = {"ha": "center", "va": "center", "color": "black" if brightness > 0.52 else "white"}
            low, high = cell.win_rate_interval
            lines = [f"{low:.2f} to {high:.2f}", *([remarks[y][x]] if remarks and remarks[y][x] else [])]
            axes.text(x + 0.5, y + 0.36, f"{cell.win_rate:.2f}", style, fontsize=12)
            axes.text(x + 0.5, y + 0.56, "\n".join(lines), style, fontsize=7, va="top")
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, fontsize=9)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows, fontsize=9)
    axes.set_ylim(len(rows), 0)
    axes.tick_params(length=0, labelcolor=axes.xaxis.label.get_color())
    axes.grid(False)
    axes.spines[:].set_visible(False)
    return mesh
