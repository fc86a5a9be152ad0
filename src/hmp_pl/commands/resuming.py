"""The config of a resumed run: the saved one, with the few changes that a run can take."""

from collections.abc import Iterable, Sequence

from hmp_pl.commands.composition import load_config
from hmp_pl.config import Config
from hmp_pl.errors import UserError
from hmp_pl.runs.tuning import TUNABLE

_CIRCUMSTANCES = ("threads", "trainer", "logger", "checkpoint", "env.unreal", "env.workers")


def _within(key: str, sections: Iterable[str]) -> bool:
    return any(key == section or key.startswith(f"{section}.") for section in sections)


def resumed_config(saved: Config, composed: Config, overrides: Sequence[str]) -> Config:
    """Overrides that repeat what the run already has are accepted, so the first command can be given again."""
    typed = {override.partition("=")[0].lstrip("+~") for override in overrides}
    # Choosing a group's default option changes no value, so the key that tells its options apart stands for it.
    typed |= {f"{group}.{key}" for group in typed for key in ("name", "capacity", "mode")}
    old, new = saved.by_key(), composed.by_key()
    asked = [key for key in new if key in typed]
    changes = {key: new[key] for key in asked if key not in ("resume", "run_dir") and new[key] != old.get(key)}
    refused = [key for key in changes if not _within(key, (*_CIRCUMSTANCES, *TUNABLE))]
    if "experiment" in typed:
        plain = load_config().by_key()
        refused += [key for key in new if new[key] not in (plain.get(key), old.get(key)) and key not in asked]
    if refused:
        key = refused[0]
        raise UserError(
            f"the run has {key}={old.get(key)}, and a resume cannot change that to {new[key]}. It may change the keys "
            f"in the run's tune.yaml and {', '.join(_CIRCUMSTANCES)}; for others, start a new run with init_from="
        )
    return saved.with_values(changes)
