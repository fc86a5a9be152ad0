"""Environments that step all their worlds as one batch of tensors: their settings, and the registry of users' own."""

import pkgutil
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, field_validator, model_validator

from hmp_pl.envs.kind import EnvKind, Stored
from hmp_pl.envs.protocol import Env
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.schema.plugins import PLUGIN_HINT, require_free
from hmp_pl.schema.settings import Count, Settings
from hmp_pl.system.extras import require_extra

_CODE = "hmp_pl.datamodules.batched"  # named, not imported, since it needs torch
_SUITES = ("vmas", "smax")
_VMAS_WITH_ADVERSARIES = ("simple_adversary", "simple_crypto", "simple_push", "simple_tag", "simple_world_comm")
_ID = re.compile(r"\w+")

_REGISTERED: dict[str, Callable[..., Any]] = {}


def register_env(name: str, build: Callable[..., Any]) -> None:
    """Add an environment, for `env=batched env.id=NAME`. `build(num_envs, device, **env.kwargs)` makes its worlds."""
    if not _ID.fullmatch(name):
        raise UserError(f"the environment name {name!r} should be letters, digits and underscores")
    require_free("environment", name, _REGISTERED.get(name), build)
    _REGISTERED[name] = build


def plugin_envs() -> list[str]:
    return list(_REGISTERED)


class BatchedSettings(Settings):
    kind: Literal["batched"]
    backend: Literal["batched", "vmas", "smax"]
    id: str
    name: str
    kwargs: dict[str, JsonValue]
    num_envs: Annotated[Count, Field(le=2**20)]
    max_steps: Annotated[Count, Field(le=10**6)]

    @model_validator(mode="before")
    @classmethod
    def _named_after_its_id(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and values.get("name") is None:
            suite = f"{values['backend']}_" if values.get("backend") in _SUITES else ""
            return {**values, "name": f"{suite}{values.get('id')}"}
        return values

    @field_validator("id", mode="before")
    @classmethod
    def _is_a_name(cls, name: object) -> object:
        if not (isinstance(name, str) and _ID.fullmatch(name)):
            raise ValueError("should be the name of a VMAS scenario, a SMAX map or an environment that you registered")
        return name

    @property
    def max_env_steps_per_update(self) -> int:
        return 2**24

    def builder(self) -> Callable[..., Any]:
        if self.backend in _SUITES:
            require_extra(self.backend, f"env={self.backend}")
            return pkgutil.resolve_name(f"{_CODE}.{self.backend}:builder")(self.id)
        if self.id not in _REGISTERED:
            known = (
                unknown_name("environment", self.id, _REGISTERED) if _REGISTERED else f"'{self.id}' is not registered"
            )
            raise UserError(f"{known}. {PLUGIN_HINT}")
        return _REGISTERED[self.id]


class BatchedKind(EnvKind[BatchedSettings]):
    def open(
        self, settings: BatchedSettings, *, threads: int, log_dir: Path | None, rollout_steps: int, device: str = "cpu"
    ) -> Env:
        return pkgutil.resolve_name(f"{_CODE}.env:BatchedEnv")(settings, device, rollout_steps)

    def has_one_team(self, stored: Stored) -> bool | None:
        if stored.get("env.backend") != "vmas":
            return stored.get("env.backend") == "smax" or None
        if stored.get("env.id") not in _VMAS_WITH_ADVERSARIES:
            return True
        return 0 in (stored.get("env.kwargs.num_adversaries"), stored.get("env.kwargs.n_adversaries"))

    def nearest_preset(self, stored: Stored) -> list[str]:
        # Hydra would evaluate whatever else a file holds.
        backend, name = stored.get("env.backend"), str(stored.get("env.id"))
        return [f"env={backend if backend in _SUITES else 'batched'}", f"env.id='{name if _ID.fullmatch(name) else 0}'"]
