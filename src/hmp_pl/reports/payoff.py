"""Who beats whom in a run's pool of opponents."""

from html import escape
from typing import Annotated, Self

from pydantic import BaseModel, Field, FiniteFloat, model_validator

from hmp_pl.evaluation.intervals import wilson_interval

MAX_SHOWN = 8  # runs in one report
MAX_COLUMNS = 64
MIN_GAMES_FOR_PERCENTAGE = 10

Games = Annotated[int, Field(ge=0, le=10**15)]


class PoolRow(BaseModel):
    entry: str
    rating: FiniteFloat
    points_against_learner: Annotated[FiniteFloat, Field(ge=0)] = 0
    games_against_learner: Games = 0

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.points_against_learner > self.games_against_learner:
            raise ValueError("a game is worth one point at most")
        return self


class Payoff(BaseModel):
    """A run's pool.json."""

    entries: list[PoolRow]
    payoff: list[list[Annotated[float, Field(ge=0, le=1)] | None]]
    games: list[list[Games]] | None = None  # an older file has no counts

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        for table in (self.payoff, self.games):
            if table is not None and {len(table), *(len(row) for row in table)} != {len(self.entries)}:
                raise ValueError("the table should have a row and a column for each entry")
        return self

    def as_html(self) -> str:
        """A table of the newest entries, in which a column is headed by its entry's number."""
        shown = range(len(self.entries))[-MAX_COLUMNS:]
        has_exploiter = any(self.entries[row].games_against_learner for row in shown)
        columns = ["entry", "rating", *(["learner"] if has_exploiter else [])]
        columns += [self.entries[column].entry.partition(":")[0] for column in shown]
        lines = ["<thead><tr>", *(f"<th>{escape(name)}</th>" for name in columns), "</tr></thead><tbody>"]
        for row in shown:
            one = self.entries[row]
            cells = [_cell(self.payoff[row][column], self.games[row][column] if self.games else 0) for column in shown]
            if has_exploiter:
                games = one.games_against_learner
                cells.insert(0, _cell(one.points_against_learner / games if games else None, games))
            lines.append(f"<tr><td>{escape(one.entry)}</td><td>{round(one.rating)}</td>{''.join(cells)}</tr>")
        note = "" if self.games else "<p>This run recorded no counts, so any of these may rest on a single game.</p>"
        return f"<div><table>{''.join(lines)}</tbody></table></div>{note}"


def _cell(share: float | None, games: int) -> str:
    """The colour shows only the lead that the games prove, which is the near end of the share's 95% interval."""
    if share is None:
        return "<td></td>"
    if not games:
        return f'<td class="unsure">{100 * share:.0f}</td>'
    if games < MIN_GAMES_FOR_PERCENTAGE:
        return f'<td class="unsure">{round(share * games, 1):g}/{games}</td>'
    low, high = wilson_interval(share * games, games)
    colour = "86, 180, 233" if share > 0.5 else "230, 159, 0"
    style = f"background: rgba({colour}, {2 * max(low - 0.5, 0.5 - high, 0):.2f})"
    return f'<td style="{style}">{100 * share:.0f}<small>{games:,}</small></td>'
