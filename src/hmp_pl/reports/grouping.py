"""Groups runs by their settings."""

import functools
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hmp_pl.config.algo import algorithms
from hmp_pl.envs.uhmap.task.curriculum_settings import CurriculumSettings
from hmp_pl.league.settings import PoolSettings
from hmp_pl.reports.labels import told_apart
from hmp_pl.reports.naming import Names
from hmp_pl.reports.reading import Run
from hmp_pl.reports.variants import Variant, default_labels, differing_keys, override_value
from hmp_pl.schema.settings import Settings

# From a run's config to the one that its choices would give with no other override. Both are by dotted key.
Presets = Callable[[Mapping[str, Any]], Mapping[str, Any]]

# Keys and sections that say where, how long and how loudly a run went, but not what it learned on the way.
_BOOKKEEPING = (
    *("seed", "run_dir", "resume", "threads", "trainer", "logger", "checkpoint", "env.unreal", "env.workers"),
    "env.step_timeout",
    *("max_updates", "max_env_steps", "max_minutes", "algo.chunk_agent_steps", "evaluation.sampled_episodes"),
)
_GAME_RULES = ("env.unreal.level", "env.unreal.version")
_FURTHER_LEARNER = re.compile(r"(opponent\.(teams\.\d+\.)?)((algo|model|league)\..+)")
_CURRICULUM = "env.curriculum"
# Sections of a task, and their entries, that null takes out.
_REMOVABLE = [
    re.compile(r"((env\.(?:obstacles|neutrals|rules|reward\.terms|spawn\.places|result\.winners))\.[^.]+)"),
    re.compile(r"(((env\.curriculum)\.units\.[^.]+)\.[^.]+)"),
    re.compile(r"(env\.curriculum)\."),
]


@dataclass(frozen=True)
class Group:
    label: str
    settings: dict[str, Any]  # those in which the groups differ, less what a choice implies
    runs: list[Run]
    variant: Variant
    names: Names


def group_runs(runs: Sequence[tuple[Run, Names]], presets: Presets) -> list[Group]:
    """The groups are in the order of their first runs. Runs to which the user gave different names are kept apart."""
    members: dict[tuple[str, Names], list[Run]] = {}
    variants: list[Variant] = []
    for run, named in runs:
        preset = _experiment(presets(run.config))
        own = preset | _experiment(_schema_defaults(run.config) | run.config)
        changed = {key for key in own if own[key] != _implied(key, own, preset)}
        for part in _lacking(run.config, preset):
            own = {key: value for key, value in own.items() if not key.startswith(f"{part}.")} | {part: None}
            changed.add(part)
        identity = json.dumps({key: value for key, value in own.items() if value is not None}, sort_keys=True), named
        if identity not in members:
            variants.append(Variant(own, frozenset(changed)))
        members.setdefault(identity, []).append(run)
    keys = differing_keys(variants)
    labels = default_labels(variants) if keys else [f"algo={override_value(own.get('algo.name'))}"] * len(variants)
    return [
        Group(label, {key: one.values[key] for key in keys if key in one.values}, own_runs, one, named)
        for label, one, ((_, named), own_runs) in zip(told_apart(labels), variants, members.items(), strict=True)
    ]


@functools.cache
def is_bookkeeping(key: str) -> bool:
    key = further[3] if (further := _FURTHER_LEARNER.fullmatch(key)) else key
    return key not in _GAME_RULES and f"{key}.".startswith(tuple(f"{section}." for section in _BOOKKEEPING))


def _lacking(config: Mapping[str, Any], preset: Mapping[str, Any]) -> list[str]:
    """The outermost parts of the preset's task that a run is without. They were removed, or the preset is newer."""

    def parts_of(values: Mapping[str, Any]) -> set[str]:
        found = (pattern.match(key) for key, value in values.items() if value is not None for pattern in _REMOVABLE)
        return {part for match in found if match for part in match.groups()}

    gone = parts_of(preset) - parts_of(config)
    return sorted(part for part in gone if not any(part.startswith(f"{other}.") for other in gone))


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
        return not is_bookkeeping(key)

    # Each seed may start from its own earlier run, so only the fact of a warm start counts.
    warm_start = {"init_from": "RUN" if config.get("init_from") else None}
    return {key: value for key, value in config.items() if matters(key)} | warm_start
