"""The `opponent` section of the config: who plays the other teams."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from hmp_pl.config.algo import AnyAlgoSettings, algorithms
from hmp_pl.config.models import CustomModelSettings, ModelSettings
from hmp_pl.envs.scripted import require_script
from hmp_pl.league.settings import LeagueSettings, PoolSettings
from hmp_pl.schema.settings import Settings


class LearnerSettings(Settings):
    """All that one learning team has of its own."""

    algo: AnyAlgoSettings
    model: ModelSettings
    league: LeagueSettings

    @property
    def has_plugin(self) -> bool:
        return isinstance(self.model, CustomModelSettings) or not algorithms()[self.algo.kind].is_built_in


class ScriptOpponent(Settings):
    kind: Literal["script"]
    name: str

    @field_validator("name")
    @classmethod
    def _known_script(cls, name: str) -> str:
        require_script(name)
        return name

    @property
    def yardstick(self) -> str:
        return self.name


class LearningOpponent(LearnerSettings):
    kind: Literal["learner"]
    name: str
    teams: dict[
        Annotated[str, Field(pattern=r"^(0|[1-9]\d{0,2})$")], LearnerSettings
    ]  # those with settings of their own
    yardstick: str


OpponentSettings = Annotated[ScriptOpponent | PoolSettings | LearningOpponent, Field(discriminator="kind")]
