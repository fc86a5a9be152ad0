"""Describes each of several configs by the overrides that set it apart from the others."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hmp_pl.reports.reading import printable

# Config groups, which imply other keys, and the backend, which a label must never drop.
CHOICES = ("env.backend", "env.name", "opponent.name", "algo.name", "model.name", "rollout.name")
_SECTION_ORDER = ("init_from", "algo", "model", "league", "opponent", "env", "horizon_env_steps", "rollout")
_FEW_KEYS = 3
_MAX_LABEL_VALUE = 24


@dataclass(frozen=True)
class Variant:
    values: dict[str, Any]  # by dotted key
    overridden: frozenset[str]  # the keys whose values do not follow from its choices

    @cached_property
    def choices(self) -> tuple[str, ...]:
        return tuple(override_value(self.values.get(key)) for key in CHOICES)

    @cached_property
    def overrides(self) -> frozenset[tuple[str, str]]:
        return frozenset((key, override_value(self.values.get(key))) for key in self.overridden)


def override_key(key: str) -> str:
    return printable(key.removesuffix(".name") if key in CHOICES else key)


def override_value(value: Any) -> str:
    return printable(value if isinstance(value, str) else json.dumps(value, separators=(",", ":")).replace('"', ""))


def differing_keys(variants: Sequence[Variant]) -> list[str]:
    """The choices and overrides in which the variants differ, the most important first."""
    candidates = sorted(set(CHOICES).union(*(one.overridden for one in variants)), key=_importance)
    first = variants[0].values
    return [key for key in candidates if any(one.values.get(key, ...) != first.get(key, ...) for one in variants)]


def _importance(key: str) -> tuple[int, str]:
    if key == "algo.extends":
        return _importance("algo.name")[0], f"~{key}"  # it is read as part of that name
    if key in CHOICES:
        return CHOICES.index(key) - len(CHOICES), key
    section = key.partition(".")[0]
    return _SECTION_ORDER.index(section) if section in _SECTION_ORDER else len(_SECTION_ORDER), key


def default_labels(variants: Sequence[Variant]) -> list[str]:
    """Each label has the choices and the swept keys, however many, and further overrides where there is room.

    A key was swept if it differs between siblings, which are variants that made the same choices.
    """
    keys = differing_keys(variants)
    siblings: dict[tuple[str, ...], list[Variant]] = {}
    for one in variants:
        siblings.setdefault(one.choices, []).append(one)
    swept = {key for family in siblings.values() for key in differing_keys(family)}
    texts = {key: _value_texts(key, [one.values.get(key) for one in variants]) for key in keys}

    def label(index: int, one: Variant) -> str:
        needed = {*CHOICES, "algo.extends", *(swept & one.overridden), *_nearest_changes(one, siblings[one.choices])}
        own = [key for key in keys if key in one.values]
        if len(keys) > _FEW_KEYS:
            own = [key for key in own if key in needed or key in one.overridden]
        spare = [key for key in own if key not in needed]
        cut = spare[max(0, _FEW_KEYS - len(own) + len(spare)) :]
        parts = [f"{override_key(key)}={texts[key][index]}" for key in own if key not in cut]
        return " ".join([*parts, f"+{len(cut)} more"] if cut else parts) or "defaults"

    return [label(index, one) for index, one in enumerate(variants)]


def _nearest_changes(one: Variant, siblings: Sequence[Variant]) -> set[str]:
    """The keys that lead to a sibling in one small step. A sweep went through them, even where they are at a default.

    A step that holds a smaller one is two steps, as from one ablation by way of the baseline to another.
    """
    changes = (one.overrides ^ other.overrides for other in siblings)
    steps = {frozenset(dict(change)) for change in changes if 0 < len(change) <= 2 * _FEW_KEYS}
    single = (step for step in steps if len(step) <= _FEW_KEYS and not any(other < step for other in steps))
    return set().union(*single)


def _value_texts(key: str, values: Sequence[Any]) -> list[str]:
    """The values are rounded or cut short only if that keeps them distinct."""

    def brief(value: Any) -> str:
        text = f"{value:.4g}" if isinstance(value, float) else override_value(value)
        if len(text) <= _MAX_LABEL_VALUE:
            return text
        if key in ("opponent.players", "algo.episodes"):  # paths differ at their ends
            return f"\N{HORIZONTAL ELLIPSIS}{text[1 - _MAX_LABEL_VALUE :]}"
        return f"{text[: _MAX_LABEL_VALUE - 1]}\N{HORIZONTAL ELLIPSIS}"

    short, full = list(map(brief, values)), list(map(override_value, values))
    return short if len(set(short)) == len(set(full)) else full
