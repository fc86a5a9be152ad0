"""What the rest of hmp_pl asks of a kind of environment. `catalogue.py` lists the kinds."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from hmp_pl.envs.protocol import Env
from hmp_pl.schema.settings import Settings

MAX_EVALUATION_ENVS = 256

S = TypeVar("S", bound=Settings)

# A run's config by dotted key, unchecked. Reports go by this alone, since opening its environment could run code.
Stored = Mapping[str, Any]


class EnvKind(ABC, Generic[S]):
    """Its settings have `kind`, `name`, `backend`, `num_envs` and `max_env_steps_per_update`."""

    scripts: tuple[str, ...] = ()  # all that its environments can play themselves
    endless = False  # as its specs say

    @abstractmethod
    def open(self, settings: S, *, threads: int, log_dir: Path | None, rollout_steps: int) -> Env: ...

    def check(self, settings: S) -> None:
        """Refuse what could not start, without starting it."""

    def evaluation_worlds(self, settings: S, episodes: int) -> int:
        """How many worlds to open in order to play so many episodes."""
        return min(episodes, MAX_EVALUATION_ENVS)

    def without_servers(self, settings: S) -> S:
        """With the defaults for whatever decides which program we launch, how often, or which host we call."""
        return settings

    def has_one_team(self, stored: Stored) -> bool | None:
        """None if only opening it would tell."""
        return False

    def standard_scripts(self, stored: Stored, side: Any) -> list[Any] | None:
        """The standard opponents of the team `side`. None if the config does not tell."""
        return [self.scripts[0] if self.scripts else "random"]

    def nearest_preset(self, stored: Stored) -> list[str]:
        """For a task that has no preset: the overrides that give the defaults from which a report counts changes."""
        return []
