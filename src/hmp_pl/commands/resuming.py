"""The config of a resumed run: the saved one, with the few changes that a run can take."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from hmp_pl.commands.composition import REMOVAL, checked, compose_with_choices, emptying, load_config
from hmp_pl.commands.labels import with_true_names
from hmp_pl.config import Config
from hmp_pl.envs.catalogue import curriculum_of
from hmp_pl.envs.uhmap.task.curriculum_settings import CurriculumSettings
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.runs.folder import RunFolder
from hmp_pl.runs.metrics import read_rows
from hmp_pl.schema.plugins import launch_folder
from hmp_pl.schema.settings import flatten

_CIRCUMSTANCES = (
    "threads",
    "trainer",
    "logger",
    "callbacks",
    "checkpoint",
    "env.unreal",
    "env.workers",
    "env.step_timeout",
    "rollout",
)
AUTO = "auto"  # as `resume`: start the run in `run_dir`, or continue it
_BUDGETS = ("max_updates", "max_env_steps", "max_minutes")
_TELLING = {
    "league": ("capacity",),
    "logger": ("mode",),
    "trainer": ("devices", "accelerator"),
    "rollout": ("name", "mode"),
}
_FIXED = ("rollout.steps",)
_VARYING_GROUPS = ("env", "opponent", "model", "rollout", "algo", "callbacks")  # their options have different keys


def _within(key: str, sections: Iterable[str]) -> bool:
    return any(key == section or key.startswith(f"{section}.") for section in sections)


def _key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def was_typed(setting: str, overrides: Sequence[str]) -> bool:
    """Whether the whole value of a `key=value` is from the command line. A section may hold more than was typed."""
    if _key(setting) in ("env.id", "env.unreal.executable", "env.unreal.address", "rollout.address"):
        return _key(setting) in {_key(override) for override in overrides if not override.startswith("~")}
    return setting in {override.lstrip("+") for override in overrides}


def _for_saved_options(overrides: Sequence[str]) -> list[str]:
    """Those whose keys only the resumed run can vouch for, such as `env.workers` without `env=`."""
    typed = set(map(_key, overrides))
    if "resume" not in typed or {"resume=null", f"resume={AUTO}"} & set(overrides) or "experiment" in typed:
        return []
    sections = tuple(f"{group}." for group in _VARYING_GROUPS if group not in typed)
    return [override for override in overrides if override.lstrip("+").startswith(sections)]


def with_saved_keys(overrides: Sequence[str]) -> list[str]:
    """Keeps Hydra from holding them against the default options."""
    deferred = _for_saved_options(overrides)
    return [f"++{override.lstrip('+')}" if override in deferred else override for override in overrides]


def checked_for_job(
    composed: DictConfig, config_name: str, overrides: Sequence[str], choices: Mapping[str, Any]
) -> tuple[Config, dict[str, Any]]:
    """The config, and for a resume any values that do not fit into it and may yet fit the run's own."""
    try:
        config = checked(composed, overrides)
    except UserError:
        if not (deferred := _for_saved_options(overrides)):
            raise
    else:
        return config if _for_saved_options(overrides) else with_true_names(config, overrides, choices), {}
    values: Any = OmegaConf.to_container(composed, resolve=True)
    config = checked(compose_with_choices(config_name, [one for one in overrides if one not in deferred])[0])
    return config, {key: value for key, value in flatten(values).items() if _within(key, map(_key, deferred))}


def anchored_files(keys: Iterable[str], values: Mapping[str, Any]) -> dict[str, str]:
    """The full paths of the files that these keys name, which a resume finds from any folder."""
    return {key: str(launch_folder() / Path(str(values[key])).expanduser()) for key in keys if values.get(key)}


def keeping_live_changes(composed: Config, saved: Config, folder: RunFolder) -> Config:
    """A requeued job repeats its first command, and that must not undo what was tuned or raised since."""
    given, now = composed.by_key(), saved.by_key()
    changes: dict[str, Any] = {}
    for row in read_rows(folder.tuning_log) if folder.tuning_log.exists() else ():
        changes |= {key: now[key] for key, one in row["changes"].items() if key in given and given[key] == one["old"]}
    return composed.with_values(changes)


def left_out_of_line(composed: Config, resumed: Config) -> list[str]:
    """The choices of a run that `resume=auto` found, which its command line would not have made."""
    ours, theirs = composed.by_key(), resumed.by_key()
    keys = ("env.name", "algo.name", "opponent.name", "model.name", "seed")
    return [f"{key.removesuffix('.name')}={theirs[key]}" for key in keys if ours[key] != theirs[key]]


def resumed_config(
    saved: Config,
    composed: Config,
    overrides: Sequence[str],
    deferred: Mapping[str, Any] | None = None,
    *,
    repeats_launch: bool = False,
    may_tune: bool = True,
) -> Config:
    """Overrides that repeat what the run already has are accepted, so the first command can be given again.

    With `repeats_launch`, all that the command's config files set counts as typed too.
    """
    typed = set(map(_key, overrides))
    # Choosing a group's default option changes no value, so the keys that tell its options apart stand for it.
    typed |= {f"{group}.{key}" for group in typed for key in _TELLING.get(group, ("name",))}
    old, new = saved.by_key(), composed.by_key()
    for key, value in (deferred or {}).items():
        if key not in old:
            near = [known for known in old if _within(known, [key.partition(".")[0]])]
            raise UserError(unknown_name("key", key, near))
        new[key] = [value] if [value] == old[key] else value  # one player may be given without brackets
    files = anchored_files(saved.file_keys(), old)
    old, new = old | files, new | anchored_files(files, new)
    if curriculum_of(composed.env) is None:  # overrides that switch it off leave no keys to compare
        off = flatten({"env": {"curriculum": CurriculumSettings().model_dump(mode="json")}})
        named = [one for one in typed if one.startswith("env.curriculum")]
        new |= {key: off.get(key) for key in old if _within(key, named)}
    removed = [found[1] for one in overrides if (found := REMOVAL.fullmatch(emptying(one)))]
    new |= {key: None for key in old if _within(key, removed)}
    # A whole section can be typed at once, as in env.kwargs={N:4}.
    asked = [key for key in new if key in typed or _within(key, (one for one in typed if "." in one))]
    plain = load_config().by_key() if repeats_launch or "experiment" in typed else new
    implied = [key for key in new if new[key] != plain.get(key) and key not in asked]
    implied = [key for key in implied if not key.endswith("algo.extends")]  # the values that it brings are compared
    changes = {
        key: new[key] for key in (*asked, *implied) if key not in ("resume", "run_dir") and new[key] != old.get(key)
    }
    moved = [key for key, path in files.items() if not Path(path).exists()]
    free = (*_CIRCUMSTANCES, *moved, *(saved.tunable_keys() if may_tune else _BUDGETS))
    if refused := [key for key in changes if key in _FIXED or not _within(key, free)]:
        key, tunable = refused[0], "the keys in its tune.yaml" if may_tune else "the budgets of a sweep's job"
        raise UserError(
            f"the run has {key}={old.get(key)}, and a resume cannot change that to {new[key]}. It may change "
            f"{tunable} and {', '.join(_CIRCUMSTANCES)} (but not its steps); for others, start a new run in another "
            "run_dir, perhaps with init_from="
        )
    if "rollout.name" in changes:
        saved = saved.model_copy(update={"rollout": composed.rollout.model_copy(update={"steps": saved.rollout.steps})})
    # Choosing one of these groups replaces the run's callbacks, further loggers or further arguments.
    if "callbacks" in typed:
        saved = saved.model_copy(update={"callbacks": composed.callbacks})
    for group in typed & {"logger", "trainer"}:
        section, chosen = getattr(saved, group), getattr(composed, group)
        kept = {key: value for key, value in section.model_dump().items() if key not in section.model_extra}
        saved = saved.model_copy(update={group: section.parse(kept | chosen.model_extra)})
    return saved.tuned(changes)
