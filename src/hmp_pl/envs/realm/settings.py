"""The `env` section of the config for the realm."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hmp_pl.schema.settings import Count, CountOrZero, Number, Settings, Share

BORDER = 9  # tiles of lava around the land
MAX_POPULATIONS = 128
MAX_TICKS = 10**6  # of a season, or of either part of a census
_MAX_ENVS = 4096
_MAX_BYTES = 4 * 2**30  # of the observations of one update

Amount = Annotated[Count, Field(le=10_000)]
AmountOrZero = Annotated[CountOrZero, Field(le=10_000)]
Ticks = Annotated[Count, Field(le=MAX_TICKS)]


class Terrain(Settings):
    """The shares are of the land, from the lowest to the highest. What they leave is grass."""

    size: Annotated[Count, Field(ge=4, le=256)]
    wavelength: Annotated[Number, Field(ge=2, le=256)]
    octaves: Annotated[Count, Field(le=8)]
    water: Share
    low_forest: Share
    high_forest: Share
    stone: Share

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if (total := math.fsum([self.water, self.low_forest, self.high_forest, self.stone])) > 1:
            raise ValueError(f"the shares of water, forest and stone add up to {total:g}, which is more than 1")
        return self


class Rules(Settings):
    health: Amount
    food: Amount
    water: Amount
    meal: AmountOrZero
    drink: AmountOrZero
    immune_ticks: AmountOrZero
    regrowth: Share
    sight: Annotated[Count, Field(le=BORDER)]


class Style(Settings):
    reach: Amount
    damage: AmountOrZero
    freeze_ticks: AmountOrZero


class Styles(Settings):
    melee: Style
    ranged: Style
    mage: Style


class CensusSettings(Settings):
    birth_ticks: Ticks
    max_age: Ticks


class RealmSettings(Settings):
    kind: Literal["realm"]
    name: str
    backend: Literal["native"]
    num_envs: Count
    cap: Annotated[Count, Field(le=1024)]
    populations: Annotated[Count, Field(le=MAX_POPULATIONS)]
    draw_cap: bool
    combat: bool
    slots: Annotated[Count, Field(le=224)]
    season_ticks: Ticks
    census: CensusSettings
    terrain: Terrain
    rules: Rules
    styles: Styles

    @property
    def share(self) -> int:
        """The most agents that one population can have."""
        return self.cap // self.populations

    @property
    def width(self) -> int:
        """In tiles, with the lava."""
        return self.terrain.size + 2 * BORDER

    @property
    def max_env_steps_per_update(self) -> int:
        per_agent = 6 * (2 * self.rules.sight + 1) ** 2 + 3 * self.slots + 40 * self.populations + 100
        return _MAX_BYTES // (self.cap * per_agent)

    @property
    def max_envs(self) -> int:
        return min(_MAX_ENVS, self.max_env_steps_per_update // 4)

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        if self.cap % self.populations:
            raise ValueError(f"cap={self.cap} should be a multiple of populations={self.populations}")
        if self.num_envs > self.max_envs:
            raise ValueError(f"num_envs={self.num_envs} is over the limit of {self.max_envs:,} for realms of this size")
        if self.census.birth_ticks < self.populations:
            raise ValueError(
                f"census.birth_ticks={self.census.birth_ticks} leaves some of the {self.populations} populations "
                "without a life to measure, since one agent is born each tick"
            )
        return self
