"""The policy matrix as a table and as a heat map."""

import io
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hmp_pl.datamodules.matrix import PolicyMatrix


def matrix_table(matrix: "PolicyMatrix") -> str:
    if not matrix.members:
        return f"The league is empty. The frontier alone wins {matrix.cells[0].win_rate:.2f} of {matrix.episodes}."
    lines = [["member", "env steps", "score", *matrix.columns()]]
    for member, cells in zip(matrix.members, matrix.rows(), strict=True):
        rates = (f"{cell.win_rate:.2f}" for cell in cells)
        lines.append([f"@{member.id}", f"{member.env_steps:,}", f"{member.score:.2f}", *rates])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    title = f"Win rate over {matrix.episodes} episodes when the frontier plays the named types and a member the rest"
    return "\n".join([title, *("  ".join(map(str.rjust, line, widths)) for line in lines)])


def matrix_heat_map(matrix: "PolicyMatrix", title: str, file_format: str) -> bytes:
    """Needs the plots extra."""
    from matplotlib.figure import Figure

    rows = matrix.rows() or [list(matrix.cells)]
    columns = [name.replace("+", "\n+ ") for name in matrix.columns()[-len(rows[0]) :]]
    labels = [f"@{member.id}  (score {member.score:.2f})" for member in matrix.members] or ["no members"]
    figure = Figure(figsize=(max(6.5, 3 + 0.9 * len(columns)), 1.8 + 0.62 * len(rows)), layout="constrained")
    axes = figure.subplots()
    mesh = axes.pcolormesh(
        [[cell.win_rate for cell in row] for row in rows], cmap="cividis", vmin=0, vmax=1, edgecolors="white"
    )
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            style = {"ha": "center", "va": "center", "color": "black" if cell.win_rate > 0.55 else "white"}
            low, high = cell.win_rate_interval
            axes.text(x + 0.5, y + 0.4, f"{cell.win_rate:.2f}", style, fontsize=12)
            axes.text(x + 0.5, y + 0.72, f"{low:.2f} to {high:.2f}", style, fontsize=7)
    axes.set_xticks([x + 0.5 for x in range(len(columns))], columns, parse_math=False, fontsize=9)
    axes.set_yticks([y + 0.5 for y in range(len(labels))], labels, fontsize=9)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set(xlabel="Types that the frontier plays", ylabel="Member on the rest")
    axes.set_title(
        f"{title}\n{matrix.episodes} episodes a cell, 95% intervals", loc="left", fontsize=10, parse_math=False
    )
    figure.colorbar(mesh, label="Win rate", pad=0.02).ax.spines[:].set_visible(False)
    image = io.BytesIO()
    figure.savefig(image, format=file_format, dpi=160)
    return image.getvalue()
