"""The `league` section of the config."""

from typing import Annotated

from pydantic import Field

from hmp_pl.settings import Count, CountOrZero, Settings, Share


class LeagueSettings(Settings):
    capacity: Annotated[CountOrZero, Field(le=256)]
    frontier_types: Count | None
    frontier_prob: Share
    newest: Count
    exclude_zero: bool
    keep_best: bool

    def types_on_frontier(self, num_types: int) -> int:
        return self.frontier_types or max(1, num_types - 1)
