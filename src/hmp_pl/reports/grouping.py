"""Groups runs by their settings, and names each group by the overrides that set it apart."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hmp_pl.config.algo import algorithms
from hmp_pl.envs.uhmap.task.curriculum_settings import CurriculumSettings
from hmp_pl.league.settings import PoolSettings
from hmp_pl.reports.labels import told_apart
from hmp_pl.reports.reading import Run, printable
from hmp_pl.schema.settings import Settings

# From a run's config to the one that its choices would give with no other override. Both are by dotted key.
Presets = Callable[[Mapping[str, Any]], Mapping[str, Any]]

# Config groups, which imply other keys, and the backend, which a label must never drop.
_CHOICES = ("env.backend", "env.name", "opponent.name", "algo.name", "model.name", "rollout.name")
# Keys and sections that say where, how long and how loudly a run went, but not what it learned on the way.
_BOOKKEEPING = (
    *("seed", "run_dir", "resume", "threads", "trainer", "logger", "checkpoint", "env.unreal", "env.workers"),
    "env.step_timeout",
    *("max_updates", "max_env_steps", "max_minutes", "algo.chunk_agent_steps", "evaluation.sampled_episodes"),
)
_GAME_RULES = ("env.unreal.level", "env.unreal.version")
_SECTION_ORDER = ("init_from", "algo", "model", "league", "opponent", "env", "horizon_env_steps", "rollout")
_FURTHER_LEARNER = re.compile(r"(opponent\.(teams\.\d+\.)?)((algo|model|league)\..+)")
_CURRICULUM = "env.curriculum"
_MAX_LABEL_KEYS = 3
_MAX_LABEL_VALUE = 24


@dataclass(frozen=True)
class Group:
    label: str
    settings: dict[str, Any]  # those in which the groups differ, less what a choice implies
    runs: list[Run]


def group_runs(runs: Sequence[Run], presets: Presets) -> list[Group]:
    """In the order of their first runs."""
    members: dict[str, list[Run]] = {}
    settings: list[dict[str, Any]] = []
    overridden: list[set[str]] = []
    for run in runs:
        preset = _experiment(presets(run.config))
        own = preset | _experiment(_schema_defaults(run.config) | run.config)
        changed = {key for key in own if own[key] != _implied(key, own, preset)}
        if _has_curriculum(preset) and not _has_curriculum(run.config):  # it was removed, or the preset is newer
            own = {key: value for key, value in own.items() if not key.startswith(_CURRICULUM)} | {_CURRICULUM: None}
            changed.add(_CURRICULUM)
        identity = json.dumps({key: value for key, value in own.items() if value is not None}, sort_keys=True)
        if identity not in members:
            settings.append(own)
            overridden.append(changed)
        members.setdefault(identity, []).append(run)
    candidates = sorted(set(_CHOICES).union(*overridden), key=_importance)
    keys = [key for key in candidates if any(own.get(key, ...) != settings[0].get(key, ...) for own in settings)]
    differences = [{key: own[key] for key in keys if key in own} for own in settings]
    if len(settings) == 1:
        labels = [_label({"algo.name": settings[0].get("algo.name")})]
    elif len(keys) <= _MAX_LABEL_KEYS:
        labels = [_label(own) for own in differences]
    else:
        labels = [
            _label({key: value for key, value in own.items() if key in changed or key in _CHOICES})
            for own, changed in zip(differences, overridden, strict=True)
        ]
    return [Group(*parts) for parts in zip(told_apart(labels), differences, members.values(), strict=True)]


def _has_curriculum(config: Mapping[str, Any]) -> bool:
    return any(key.startswith(f"{_CURRICULUM}.") for key in config)


def _schema_defaults(config: Mapping[str, Any]) -> dict[str, Any]:
    """How a run learned before a setting existed. Today's presets may give that setting another value."""
    schemas: dict[str, type[Settings]] = {"opponent.": PoolSettings} if config.get("opponent.kind") == "pool" else {}
    for prefix in (key.removesuffix("name") for key in config if f".{key}".endswith(".algo.name")):
        if algorithm := algorithms().get(str(config.get(f"{prefix}kind", "ppo"))):
            schemas[prefix] = algorithm.settings
    if _has_curriculum(config):
        schemas[f"{_CURRICULUM}."] = CurriculumSettings
    fields = ((prefix + name, field) for prefix, one in schemas.items() for name, field in one.model_fields.items())
    return {key: field.default for key, field in fields if isinstance(field.default, str | int | float)}


def _implied(key: str, own: Mapping[str, Any], preset: Mapping[str, Any]) -> Any:
    """The value without an override. A further learner inherits it, unless it names another algorithm or model."""
    if not (further := _FURTHER_LEARNER.fullmatch(key)):
        return preset.get(key)
    prefix, is_one_team, setting, group = further.groups()
    parent, choice = "opponent." if is_one_team else "", "model.name" if group == "model" else "algo.name"
    inherits = setting == choice or own.get(prefix + choice) == own.get(parent + choice)
    return own.get(parent + setting) if inherits else preset.get(key)


def _experiment(config: Mapping[str, Any]) -> dict[str, Any]:
    def matters(key: str) -> bool:
        section, _, last = key.rpartition(".")
        if section.endswith("algo") and last == "extends":
            return config[key] is not None
        if section.endswith("algo") and last == "kind":
            return config[key] != config.get(f"{section}.name")  # a plugin's only repeats its name
        key = further[3] if (further := _FURTHER_LEARNER.fullmatch(key)) else key
        return key in _GAME_RULES or not any(f"{key}.".startswith(f"{section}.") for section in _BOOKKEEPING)

    # Each seed may start from its own earlier run, so only the fact of a warm start counts.
    warm_start = {"init_from": "RUN" if config.get("init_from") else None}
    return {key: value for key, value in config.items() if matters(key)} | warm_start


def _importance(key: str) -> tuple[int, str]:
    if key == "algo.extends":
        return _importance("algo.name")[0], f"~{key}"  # right after it, so that no label is cut between them
    if key in _CHOICES:
        return _CHOICES.index(key) - len(_CHOICES), key
    section = key.partition(".")[0]
    return _SECTION_ORDER.index(section) if section in _SECTION_ORDER else len(_SECTION_ORDER), key


def override_key(key: str) -> str:
    return printable(key.removesuffix(".name") if key in _CHOICES else key)


def override_value(value: Any) -> str:
    return printable(value if isinstance(value, str) else json.dumps(value, separators=(",", ":")).replace('"', ""))


def _label(settings: Mapping[str, Any]) -> str:
    def brief(key: str, value: Any) -> str:
        text = f"{value:.4g}" if isinstance(value, float) else override_value(value)
        if len(text) <= _MAX_LABEL_VALUE:
            return text
        kept = _MAX_LABEL_VALUE - 1  # paths differ at their ends
        return (
            f"\N{HORIZONTAL ELLIPSIS}{text[-kept:]}"
            if key == "opponent.players"
            else f"{text[:kept]}\N{HORIZONTAL ELLIPSIS}"
        )

    parts = [f"{override_key(key)}={brief(key, value)}" for key, value in settings.items()]
    if len(parts) > _MAX_LABEL_KEYS:
        parts[_MAX_LABEL_KEYS:] = [f"+{len(parts) - _MAX_LABEL_KEYS} more"]
    return " ".join(parts) or "defaults"
