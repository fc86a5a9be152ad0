"""The `env` section of the config for a PettingZoo or Gymnasium environment."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, WrapValidator, field_validator, model_validator
from pydantic.functional_validators import ModelWrapValidatorHandler

from hmp_pl.schema.settings import Count, CountOrZero, Number, Positive, Settings, Whole

MAX_ENVS = 4096
MAX_WORKERS = 256
MAX_STEPS = 10**6
MAX_ENV_STEPS_PER_UPDATE = 10**6  # the size in bytes is checked too, once the spaces are known
MAX_ENTITIES = 4096
_ID = re.compile(r"([^\W\d]\w*(\.[^\W\d]\w*)*:)?([\w-]+/)?\w[\w.-]*")  # [module:][namespace/]name


def explained(expected: str) -> WrapValidator:
    """One message for a union, where pydantic would give one for each member."""

    def check(value: object, handler: ModelWrapValidatorHandler[Any]) -> Any:
        try:
            return handler(value)
        except ValueError:
            raise ValueError(f"should be {expected}, got {value!r:.60}") from None

    return WrapValidator(check)


Role = Literal["vector", "grid", "planes", "entities", "ignored"]
Grouping = Annotated[
    Literal["auto", "together", "apart"] | tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...],
    explained("auto, together, apart, or lists of names such as [[red_*],[blue_*]]"),
]
Workers = Annotated[
    Literal["auto"] | Annotated[CountOrZero, Field(le=MAX_WORKERS)], explained(f"auto or 0 to {MAX_WORKERS}")
]


class HeadSettings(Settings):
    points_at: Literal["slots", "cells"] | None = None
    used_with: Annotated[tuple[Whole, ...], Field(min_length=1)] | None = None  # actions of the main head


class PettingZooSettings(Settings):
    kind: Literal["pettingzoo"]
    id: str
    name: str
    backend: Literal["pettingzoo"]
    kwargs: dict[str, JsonValue]
    api: Literal["auto", "parallel", "aec"]
    num_envs: Annotated[Count, Field(le=MAX_ENVS)]
    workers: Workers
    max_steps: Annotated[Count, Field(le=MAX_STEPS)] | None
    teams: Grouping
    types: Grouping
    headline: Literal["auto", "return", "win_rate"]
    parts: dict[str, Role]
    max_entities: Annotated[Count, Field(le=MAX_ENTITIES)]
    use_state: bool
    heads: dict[str, HeadSettings]
    illegal: Literal["mask", "penalise"]
    illegal_reward: Number
    idle_action: Whole
    step_timeout: Positive = 120.0
    # These three defaults are for stored runs that lack the keys, and must play as they were trained.
    group_by: Literal["evidence", "names"] = "names"
    empty_mask: Literal["refuse", "first"] = "first"
    find_grids: Literal["sizes", "squares"] = "squares"

    @model_validator(mode="before")
    @classmethod
    def _named_after_its_module(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and values.get("name") is None:
            return {**values, "name": str(values.get("id"))}
        return values

    @field_validator("id", mode="before")
    @classmethod
    def _names_a_module(cls, name: object) -> object:
        if not (isinstance(name, str) and all(part.isidentifier() for part in name.split("."))):
            got = "" if name is None else f", got {name!r:.60}"
            raise ValueError(f"should name a module, as in env.id=pettingzoo.classic.tictactoe_v3{got}")
        return name

    @property
    def module(self) -> str:
        """The one that `id` imports."""
        return self.id

    @property
    def sums_returns(self) -> bool:
        """Whether a team's return is the sum over its agents, rather than the mean."""
        return False

    @property
    def shares_rewards(self) -> bool:
        """Whether each agent is paid what its whole team earns."""
        return False

    @property
    def infers_teams(self) -> bool:
        return self.teams == "auto" and self.group_by == "evidence"

    @property
    def max_env_steps_per_update(self) -> int:
        return MAX_ENV_STEPS_PER_UPDATE


def is_gymnasium_id(name: object) -> bool:
    return isinstance(name, str) and _ID.fullmatch(name) is not None


class GymnasiumSettings(PettingZooSettings):
    """A subclass, so that the rules for trust and for names cannot miss it."""

    kind: Literal["gymnasium"]  # type: ignore[assignment]
    backend: Literal["gymnasium"]  # type: ignore[assignment]
    api: Literal["auto"]
    agents: Literal["auto", "one", "several"]
    rewards: Literal["shared", "own"]
    time_limit: Annotated[Literal["auto"] | Count | None, explained("auto, null or a number of steps")]

    @field_validator("id", mode="before")
    @classmethod
    def _names_a_module(cls, name: object) -> object:
        if not is_gymnasium_id(name):
            got = "" if name is None else f", got {name!r:.60}"
            raise ValueError(f"should be a Gymnasium id, as in env.id=CartPole-v1 or env.id=MODULE:NAME-v0{got}")
        return name

    @property
    def module(self) -> str:
        return self.id.rpartition(":")[0] or "gymnasium"

    @property
    def sums_returns(self) -> bool:
        return True

    @property
    def shares_rewards(self) -> bool:
        return self.rewards == "shared"
