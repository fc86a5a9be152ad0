"""The policy matrix as a table and as a heat map."""

from typing import TYPE_CHECKING

from hmp_pl.reports.tables import aligned

if TYPE_CHECKING:
    from hmp_pl.evaluation.matrix import PolicyMatrix


def matrix_table(matrix: "PolicyMatrix") -> str:
    if not matrix.members:
        return f"The league is empty. The frontier alone wins {matrix.cells[0].win_rate:.2f} of {matrix.episodes}."
    lines = [["member", "env steps", "score", *matrix.columns()]]
    for member, cells in zip(matrix.members, matrix.rows(), strict=True):
        rates = (f"{cell.win_rate:.2f}" for cell in cells)
        lines.append([f"@{member.id}", f"{member.env_steps:,}", f"{member.score:.2f}", *rates])
    title = f"Win rate over {matrix.episodes} episodes when the frontier plays the named types and a member the rest"
    return "\n".join([title, *aligned(lines)])


def matrix_heat_map(matrix: "PolicyMatrix", title: str, file_format: str) -> bytes:
    """Needs the plots extra."""
    from hmp_pl.reports.figure import as_file
    from hmp_pl.reports.heat_map import draw_colour_bar, draw_win_rates, titled_figure

    rows = matrix.rows() or [list(matrix.cells)]
    columns = [name.replace("+", "\n+ ") for name in matrix.columns()[-len(rows[0]) :]]
    labels = [f"@{member.id}  (score {member.score:.2f})" for member in matrix.members] or ["no members"]
    size = (3 + 0.9 * len(columns), 1.8 + 0.62 * len(rows))
    with titled_figure(f"{title}\n{matrix.episodes} episodes a cell", *size) as figure:
        axes = figure.subplots()
        draw_colour_bar(draw_win_rates(axes, rows, labels, columns, colours="cividis"), "Win rate", len(rows))
        axes.set(xlabel="Types that the frontier plays", ylabel="Member on the rest")
        return as_file(figure, file_format)
