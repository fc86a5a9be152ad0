"""The config of a resumed run: the saved one, with the few changes that a run can take."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import hydra
from omegaconf import DictConfig, OmegaConf

from hmp_pl.commands.composition import checked, load_config
from hmp_pl.config import Config
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.runs.tuning import TUNABLE
from hmp_pl.settings import flatten

_CIRCUMSTANCES = ("threads", "trainer", "logger", "checkpoint", "env.unreal", "env.workers", "rollout")
_FIXED = ("rollout.steps",)
_VARYING_GROUPS = ("env", "opponent", "model", "rollout")  # their options have different keys


def _within(key: str, sections: Iterable[str]) -> bool:
    return any(key == section or key.startswith(f"{section}.") for section in sections)


def _key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def _for_saved_options(overrides: Sequence[str]) -> list[str]:
    """Those whose keys only the resumed run can vouch for, such as `env.workers` without `env=`."""
    typed = set(map(_key, overrides))
    if "resume" not in typed or "resume=null" in overrides or "experiment" in typed:
        return []
    sections = tuple(f"{group}." for group in _VARYING_GROUPS if group not in typed)
    return [override for override in overrides if override.lstrip("+").startswith(sections)]


def with_saved_keys(overrides: Sequence[str]) -> list[str]:
    """Keeps Hydra from holding them against the default options."""
    deferred = _for_saved_options(overrides)
    return [f"++{override.lstrip('+')}" if override in deferred else override for override in overrides]


def checked_for_job(composed: DictConfig, config_name: str, overrides: Sequence[str]) -> tuple[Config, dict[str, Any]]:
    """The config, and for a resume any values that do not fit into it and may yet fit the run's own."""
    try:
        return checked(composed), {}
    except UserError:
        if not (deferred := _for_saved_options(overrides)):
            raise
    values: Any = OmegaConf.to_container(composed, resolve=True)
    config = checked(hydra.compose(config_name, [override for override in overrides if override not in deferred]))
    return config, {key: value for key, value in flatten(values).items() if _within(key, map(_key, deferred))}


def resumed_config(
    saved: Config, composed: Config, overrides: Sequence[str], deferred: Mapping[str, Any] | None = None
) -> Config:
    """Overrides that repeat what the run already has are accepted, so the first command can be given again."""
    typed = set(map(_key, overrides))
    # Choosing a group's default option changes no value, so the key that tells its options apart stands for it.
    typed |= {f"{group}.{key}" for group in typed for key in ("name", "capacity", "mode", "devices")}
    old, new = saved.by_key(), composed.by_key()
    for key, value in (deferred or {}).items():
        if key not in old:
            near = [known for known in old if _within(known, [key.partition(".")[0]])]
            raise UserError(unknown_name("key", key, near))
        new[key] = [value] if [value] == old[key] else value  # one player may be given without brackets
    # A whole section can be typed at once, as in env.kwargs={N:4}.
    asked = [key for key in new if key in typed or _within(key, (one for one in typed if "." in one))]
    changes = {key: new[key] for key in asked if key not in ("resume", "run_dir") and new[key] != old.get(key)}
    refused = [key for key in changes if key in _FIXED or not _within(key, (*_CIRCUMSTANCES, *TUNABLE))]
    if "experiment" in typed:
        plain = load_config().by_key()
        refused += [key for key in new if new[key] not in (plain.get(key), old.get(key)) and key not in asked]
    if refused:
        key = refused[0]
        raise UserError(
            f"the run has {key}={old.get(key)}, and a resume cannot change that to {new[key]}. It may change the keys "
            f"in the run's tune.yaml and {', '.join(_CIRCUMSTANCES)} (but not its steps); for others, start a new "
            "run with init_from="
        )
    # A cluster runs code in whoever joins it, so a checkpoint must not choose one.
    if old.get("rollout.address") and "rollout.address" not in typed and "rollout.name" not in changes:
        raise UserError(
            f"the run used the Ray cluster at {old['rollout.address']}; to join it again, add "
            f"rollout.address={old['rollout.address']}, or rollout.address=null for one on this machine"
        )
    if "rollout.name" in changes:
        saved = saved.model_copy(update={"rollout": composed.rollout.model_copy(update={"steps": saved.rollout.steps})})
    return saved.tuned(changes)
