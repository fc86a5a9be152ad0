"""A tournament as a table and as a heat map."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hmp_pl.reports.reading import printable
from hmp_pl.reports.tables import aligned

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from hmp_pl.evaluation.tournament import RatedPlayer, Score, Tournament

_CELL_WIDTH, _CELL_HEIGHT, _RATINGS_WIDTH, _LETTER = 0.86, 0.64, 2.4, 0.075  # inches
_HEADING: dict[str, Any] = {"loc": "left", "fontsize": 10, "fontweight": "bold"}


def _grid(tournament: "Tournament") -> list[list["Score | None"]]:
    scores = {(score.player, score.opponent): score for score in tournament.pairs}
    names = [standing.player for standing in tournament.players]
    return [[scores.get((player, opponent)) for opponent in names] for player in names]


def _about_episodes(tournament: "Tournament") -> str:
    return f"{tournament.episodes:,} episodes for each pair on each side"


def _standings(tournament: "Tournament", labels: Mapping[str, str]) -> list[str]:
    lines = [["", "player", "rating", "95% interval", "won", "drawn", "lost", ""]]
    for place, standing in enumerate(tournament.players, start=1):
        name, (low, high) = standing.player, standing.rating_interval
        scores = [(score.wins, score.draws, score.losses) for score in tournament.pairs if score.player == name]
        totals = (f"{sum(counts):,}" for counts in zip(*scores, strict=True))
        in_full = "" if labels[name] == name else printable(name)
        lines.append(
            [str(place), labels[name], f"{standing.rating:+z.0f}", f"{low:+z.0f} to {high:+z.0f}", *totals, in_full]
        )
    return aligned(lines, left=(1, 7))


def _cross_play(tournament: "Tournament", labels: Mapping[str, str]) -> list[str]:
    """Columns go by place, and a cell takes several lines, so that the table stays narrow."""
    lines = [["", "", *(str(place) for place in range(1, len(tournament.players) + 1))]]
    for place, (standing, row) in enumerate(zip(tournament.players, _grid(tournament), strict=True), start=1):
        lines.append([str(place), labels[standing.player], *(f"{one.win_rate:.2f}" if one else "-" for one in row)])
        lines.append(["", "", *("{:.2f}-{:.2f}".format(*one.win_rate_interval) if one else "" for one in row)])
        if any(one and one.draws for one in row):
            lines.append(["", "", *(f"{one.draws:,} drawn" if one and one.draws else "" for one in row)])
    return aligned(lines, left=(1,))


def tournament_table(tournament: "Tournament", labels: Mapping[str, str]) -> str:
    games, total = tournament.games, len(tournament.games) * tournament.episodes
    wins, losses = sum(game.wins for game in games), sum(game.losses for game in games)
    blocks = [
        _standings(tournament, labels),
        [
            f"The row's win rate against the column, with its 95% interval; {_about_episodes(tournament)}",
            *_cross_play(tournament, labels),
        ],
        [f"Of {total:,} episodes, team 0 won {wins:,} and team 1 won {losses:,}.", *map(printable, tournament.notes)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks)


def _remark(score: "Score | None") -> str:
    return f"{score.draws:,} drawn" if score and score.draws else ""


def _draw_ratings(axes: "Axes", players: list["RatedPlayer"]) -> None:
    for row, standing in enumerate(players):
        axes.plot(standing.rating_interval, [row + 0.5] * 2, color="#2166ac", linewidth=2, solid_capstyle="butt")
        axes.plot(standing.rating, row + 0.5, "o", color="#2166ac", markersize=5, markeredgecolor="white")
        text = f"{standing.rating:+z.0f}".replace("-", "\N{MINUS SIGN}")
        axes.text(standing.rating, row + 0.38, text, ha="center", va="bottom", fontsize=9)
    axes.set(ylim=(len(players), 0), yticks=[], xlabel="Elo scale")
    axes.set_title("Bradley-Terry rating", **_HEADING)
    axes.margins(x=0.16)
    axes.locator_params(axis="x", nbins=4)
    axes.tick_params(labelsize=9)
    axes.grid(axis="x")


def tournament_heat_map(tournament: "Tournament", labels: Mapping[str, str], title: str, file_format: str) -> bytes:
    """Needs the plots extra."""
    from hmp_pl.reports.figure import as_file
    from hmp_pl.reports.heat_map import draw_colour_bar, draw_win_rates, titled_figure

    players, grid = tournament.players, _grid(tournament)
    names = [labels[one.player] + (f"\n(team {one.sides[0]} only)" if len(one.sides) == 1 else "") for one in players]
    label_width = _LETTER * max(len(line) for name in names for line in name.splitlines())
    slanted = label_width > _CELL_WIDTH + 0.1
    widths = (_CELL_WIDTH * len(players), _RATINGS_WIDTH)
    height = _CELL_HEIGHT * len(players) + 1.55 + 0.5 * label_width * slanted
    with titled_figure(f"{title}\n{_about_episodes(tournament)}", sum(widths) + label_width + 1.4, height) as figure:
        cells, ratings = figure.subplots(1, 2, width_ratios=widths)
        remarks = [[_remark(score) for score in row] for row in grid]
        mesh = draw_win_rates(cells, grid, names, names, colours="RdBu", remarks=remarks)
        cells.set(facecolor="#e9ebee", xlabel="Opponent", ylabel="Player")
        cells.set_title("The player's win rate", **_HEADING)
        if slanted:
            for label in cells.get_xticklabels():
                label.set(rotation=30, horizontalalignment="right", rotation_mode="anchor")
        draw_colour_bar(mesh, "", len(players))
        _draw_ratings(ratings, players)
        return as_file(figure, file_format)
