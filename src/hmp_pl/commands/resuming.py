"""The config of a resumed run: the saved one, with the few changes that leave the experiment the same."""

from collections.abc import Sequence
from typing import Any

from hmp_pl.commands.composition import flatten
from hmp_pl.config import Config
from hmp_pl.errors import UserError

_MAY_CHANGE = ("max_updates", "max_env_steps", "max_minutes", "threads", "trainer", "logger", "checkpoint")
_SAYS_WHERE = ("resume", "run_dir", "hydra")


def _within(key: str, section: str) -> bool:
    return key == section or key.startswith(f"{section}.")


def resumed_config(saved: Config, composed: Config, overrides: Sequence[str]) -> Config:
    """Overrides that repeat what the run already has are accepted, so the first command can be given again."""
    typed = [override.partition("=")[0].lstrip("+~").replace("/", ".") for override in overrides]
    values = saved.model_dump(mode="json")
    old, new = flatten(values), flatten(composed.model_dump(mode="json"))
    for key, value in new.items():
        if old.get(key) == value or any(_within(key, section) for section in _SAYS_WHERE):
            continue
        if any(_within(key, section) for section in _MAY_CHANGE):
            if any(_within(key, section) for section in typed):
                _assign(values, key, value)
        elif _was_asked_for(key, typed):
            raise UserError(
                f"the run has {key}={old.get(key)}, and a resume cannot change that to {value}; only "
                f"{', '.join(_MAY_CHANGE)} may change. Use init_from= to start a new run from its weights"
            )
    return Config.parse(values)


def _was_asked_for(key: str, typed: Sequence[str]) -> bool:
    """Naming a group asks only for its name, since the run may have had overrides within it as well."""
    if "experiment" in typed:
        return not key.endswith("_env_steps") and key in ("model.name", "league.keep_best")
    return key in typed or key.removesuffix(".name") in typed or (key == "league.capacity" and "league" in typed)


def _assign(values: dict[str, Any], key: str, value: Any) -> None:
    *sections, name = key.split(".")
    for section in sections:
        values = values[section]
    values[name] = value
