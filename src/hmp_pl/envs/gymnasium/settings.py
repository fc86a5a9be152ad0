"""The `env` section of the config for a Gymnasium environment."""

import re
from typing import Annotated, Literal

from pydantic import field_validator

from hmp_pl.envs.pettingzoo.settings import PettingZooSettings, explained
from hmp_pl.schema.settings import Count

_ID = re.compile(r"([^\W\d]\w*(\.[^\W\d]\w*)*:)?([\w-]+/)?\w[\w.-]*")  # [module:][namespace/]name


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
