"""The realm's lifetimes in words, and its tournament as a table and as a chart."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from hmp_pl.reports.reading import printable
from hmp_pl.reports.scores import Document
from hmp_pl.reports.tables import aligned

if TYPE_CHECKING:
    from hmp_pl.evaluation.realm.tournament import Interval, MergedRealm


def _interval_text(interval: "Interval", form: str = ".1f") -> str:
    return "none from one realm" if interval is None else f"{interval[0]:{form}} to {interval[1]:{form}}"


def lifetime_lines(result: Document) -> list[str]:
    return [
        f"realms       {result['episodes']}, with {result['lives']:,} lives",
        f"lifetime     {result['lifetime']:.1f} ticks  (95% interval {_interval_text(result['lifetime_interval'])})",
        f"outlasted    {result['outlasted_share']:.1%} reached {result['max_age']:,} ticks, and count as that long",
        "populations  " + "  ".join(f"{one['lifetime']:.1f}" for one in result["populations"]),
    ]


def _about(result: "MergedRealm") -> str:
    populations = f"{result.populations} population{'s' * (result.populations > 1)} of {result.population_size}"
    return f"{result.episodes:,} realm{'s' * (result.episodes > 1)}, in which each player has {populations}"


def lifetimes_table(result: "MergedRealm", labels: Mapping[str, str]) -> str:
    leads = {(lead.player, lead.opponent): lead for lead in result.pairs}
    lines = [["", "player", "lifetime", "95% interval", "lead on next", "95% interval", "lives", "outlasted", ""]]
    for place, (one, below) in enumerate(zip(result.players, [*result.players[1:], None], strict=True), start=1):
        lead = below and leads[one.player, below.player]
        lines.append(
            [
                *(str(place), labels[one.player], f"{one.lifetime:.1f}", _interval_text(one.lifetime_interval)),
                *((f"{lead.ticks:+.1f}", _interval_text(lead.interval, "+.1f")) if lead else ("", "")),
                *(f"{one.lives:,}", f"{one.outlasted_share:.1%}"),
                "" if labels[one.player] == one.player else printable(one.player),
            ]
        )
    about = f"In ticks, over {_about(result)}.\nA life that outlasts {result.max_age:,} ticks counts as that long."
    return "\n".join([*aligned(lines, left=(1, 8)), "", about, *map(printable, result.notes)])


def lifetimes_chart(result: "MergedRealm", labels: Mapping[str, str], title: str, file_format: str) -> bytes:
    """Needs the plots extra."""
    from hmp_pl.reports.figure import as_file
    from hmp_pl.reports.heat_map import titled_figure

    players = result.players
    with titled_figure(f"{title}\n{_about(result)}", 6.5, 1.3 + 0.42 * len(players)) as figure:
        axes = figure.subplots()
        for row, one in enumerate(players):
            low, high = one.lifetime_interval or (one.lifetime, one.lifetime)
            axes.barh(row, one.lifetime, height=0.6, color="#92c5de")
            axes.plot([low, high], [row, row], color="#2166ac", linewidth=2, solid_capstyle="butt")
            axes.annotate(f"{one.lifetime:.1f}", (high, row), (6, 0), textcoords="offset points", va="center")
        axes.set_yticks(range(len(players)), [labels[one.player] for one in players])
        axes.margins(x=0.12)
        axes.grid(visible=False)
        axes.set(ylim=(len(players) - 0.5, -0.5), xlabel=f"Mean lifetime in ticks, up to {result.max_age:,}")
        return as_file(figure, file_format)
