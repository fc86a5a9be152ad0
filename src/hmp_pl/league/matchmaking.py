"""Matchmakers: how much a learner should play each opponent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmp_pl.errors import RunFailure, UserError, unknown_name
from hmp_pl.schema.plugins import PLUGIN_HINT, require_free

Floats = NDArray[np.float64]

_NASH_ROUNDS = 400


@dataclass(frozen=True)
class Standings:
    """The opponents that a learner may meet, in the order in which they joined."""

    names: list[str]
    win_rates: Floats  # the learner's, over about the last 100 games against each
    ratings: Floats
    points: Floats  # [opponent, opponent]: what the row has scored against the column
    latest: int  # the place of the main learner's newest snapshot, or else of the last player
    priority_power: float

    @cached_property
    def payoff(self) -> Floats:
        """The row's share of the points against the column. One further game goes as their ratings expect."""
        expected = 0.5 + 0.5 * np.tanh((self.ratings[:, None] - self.ratings) * np.log(10) / 800)
        return (self.points + expected) / (self.points + self.points.T + 1)


Matchmaker = Callable[[Standings], ArrayLike]


def nash_mixture(payoff: Floats) -> Floats:
    """The mixture that no single row beats, by regret matching+ with alternating updates (Tammelin, 2014)."""
    gains = payoff - 0.5
    regrets, mixtures = np.zeros((2, len(gains))), np.full((2, len(gains)), 1 / len(gains))
    total = np.zeros(len(gains))
    for number in range(1, _NASH_ROUNDS + 1):
        for player in (0, 1):
            values = gains @ mixtures[1 - player]
            regrets[player] = np.maximum(regrets[player] + values - values @ mixtures[player], 0)
            if (regret := regrets[player].sum()) > 0:
                mixtures[player] = regrets[player] / regret
        total += number * mixtures[0]
    return total / total.sum()


_MATCHMAKERS: dict[str, Matchmaker] = {
    "latest": lambda standings: np.arange(len(standings.names)) == standings.latest,
    "uniform": lambda standings: np.ones(len(standings.names)),
    "prioritised": lambda standings: (1 - standings.win_rates) ** standings.priority_power,
    "even": lambda standings: standings.win_rates * (1 - standings.win_rates),
    "nash": lambda standings: nash_mixture(standings.payoff),
}
_BUILT_IN = tuple(_MATCHMAKERS)


def register_matchmaker(name: str, matchmaker: Matchmaker) -> None:
    """Add one for `opponent.matchmaking=NAME`. `matchmaker(standings)` returns a weight for each opponent."""
    if name in _BUILT_IN:
        raise UserError(f"'{name}' is a built-in matchmaker; choose another name")
    require_free("matchmaker", name, _MATCHMAKERS.get(name), matchmaker)
    _MATCHMAKERS[name] = matchmaker


def require_matchmaker(name: str) -> None:
    if name not in _MATCHMAKERS:
        raise UserError(f"{unknown_name('matchmaker', name, _MATCHMAKERS)}. {PLUGIN_HINT}")


def chances_by(name: str, standings: Standings) -> Floats:
    given: Any = _MATCHMAKERS[name](standings)
    weights = np.asarray(given, np.float64)
    if weights.shape != standings.win_rates.shape or not (np.all(weights >= 0) and 0 < weights.sum() < np.inf):
        raise RunFailure(
            f"the matchmaker '{name}' should return {len(standings.names)} weights, none negative and not all 0; "
            f"got {given!r:.80}"
        )
    return weights / weights.sum()
