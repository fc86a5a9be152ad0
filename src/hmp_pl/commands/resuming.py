"""The config of a resumed run: the saved one, with the few changes that leave the experiment the same."""

from collections.abc import Iterable, Sequence

from hmp_pl.commands.composition import load_config
from hmp_pl.config import Config
from hmp_pl.errors import UserError

_MAY_CHANGE = (
    "max_updates",
    "max_env_steps",
    "max_minutes",
    "threads",
    "trainer",
    "logger",
    "checkpoint",
    "env.unreal.executable",
    "env.unreal.address",
)


def _within(key: str, sections: Iterable[str]) -> bool:
    return any(key == section or key.startswith(f"{section}.") for section in sections)


def resumed_config(saved: Config, composed: Config, overrides: Sequence[str]) -> Config:
    """Overrides that repeat what the run already has are accepted, so the first command can be given again."""
    typed = {override.partition("=")[0].lstrip("+~") for override in overrides}
    # Choosing a group's default option changes no value, so the key that tells its options apart stands for it.
    typed |= {f"{group}.{key}" for group in typed for key in ("name", "capacity", "mode")}
    old, defaults = saved.by_key(), load_config().by_key()
    changes = {
        key: value
        for key, value in composed.by_key().items()
        if key not in ("resume", "run_dir") and (key in typed or value != defaults.get(key)) and value != old.get(key)
    }
    for key in sorted(changes, key=lambda key: key not in typed):
        if not _within(key, _MAY_CHANGE):
            raise UserError(
                f"the run has {key}={old.get(key)}, and a resume cannot change that to {changes[key]}. It may change "
                f"{', '.join(_MAY_CHANGE)}; for anything else, start a new run with init_from="
            )
    return saved.with_values({key: value for key, value in changes.items() if _within(key, typed)})
