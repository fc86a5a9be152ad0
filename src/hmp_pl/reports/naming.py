"""Finds the runs to which a user's own labels apply."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hmp_pl.errors import UserError, unknown_name
from hmp_pl.reports.reading import Run, printable
from hmp_pl.reports.variants import override_key, override_value

TASK_NAMES = frozenset({"env.name", "env.id", "env.backend"})
_HOW_IT_TRAINS = ("env.num_envs.", "env.curriculum.")  # evaluation plays the same game whatever these are


def is_task_key(key: str) -> bool:
    return key == "side" or (key.startswith("env.") and not f"{key}.".startswith(_HOW_IT_TRAINS))


@dataclass(frozen=True)
class Label:
    name: str
    values: dict[str, Any]  # by dotted key
    # From a run's config to the values that the label's presets, such as an experiment, would set for it. It gives
    # None if they would set none.
    preset_values: Callable[[Mapping[str, Any]], Mapping[str, Any] | None] | None = None

    @property
    def is_of_task(self) -> bool:
        is_only_task = all(is_task_key(key) or key == "opponent.name" for key in self.values)
        return is_only_task and not self.preset_values and not TASK_NAMES.isdisjoint(self.values)

    def wanted(self, run: Run) -> dict[str, Any] | None:
        preset = self.preset_values(run.config) if self.preset_values else {}
        return None if preset is None else {**preset, **self.values}

    def fit(self, run: Run) -> int:
        """How many values it asks of the run, or 0 if the run lacks any of them."""
        wanted = self.wanted(run)
        return len(wanted) if wanted and not _lacking(run, wanted) else 0


@dataclass(frozen=True)
class Names:
    """What the user calls a run's task and its algorithm, if anything."""

    task: str | None
    algorithm: str | None


def name_runs(runs: Sequence[Run], labels: Sequence[Label]) -> list[Names]:
    for label in labels:
        if not any(map(label.fit, runs)):
            raise UserError(printable(f"--label '{label.name}' matches no run; {_why_none(label, runs)}"))
    of_tasks, of_algorithms = ([one for one in labels if one.is_of_task is wanted] for wanted in (True, False))
    return [Names(_closest(run, of_tasks), _closest(run, of_algorithms)) for run in runs]


def _closest(run: Run, labels: Sequence[Label]) -> str | None:
    """The label that asks the most wins, so that a method and its ablation can both be named."""
    fits = [(label.fit(run), label.name) for label in labels]
    names = sorted({name for fit, name in fits if fit and fit == max(fits)[0]})
    if len(names) > 1:
        raise UserError(f"--label '{names[0]}' and '{names[1]}' both match {run.name}; add an override to one of them")
    return names[0] if names else None


def _lacking(run: Run, wanted: Mapping[str, Any]) -> list[str]:
    def has(key: str, value: Any) -> bool:
        found = run.config.get(key)
        # A lone item is stored as a list, and `env=pettingzoo` under the name of the module that it loads.
        presets = (run.config.get("env.kind"), run.config.get("env.backend")) if key == "env.name" else ()
        return found in (value, [value]) or value in presets

    return [key for key, value in wanted.items() if not has(key, value)]


def _why_none(label: Label, runs: Sequence[Run]) -> str:
    known = set().union(*(run.config for run in runs))
    if unknown := [key for key in label.values if key not in known]:
        section = unknown[0].rpartition(".")[0]
        near = {key for key in known if key.rpartition(".")[0] == section}
        return unknown_name("key", unknown[0], near or {key.partition(".")[0] for key in known})
    misses = [(_lacking(run, wanted), wanted, run) for run in runs if (wanted := label.wanted(run))]
    if not misses:
        return "its presets set nothing for these tasks and algorithms"
    (key, *_), wanted, run = min(misses, key=lambda miss: len(miss[0]))
    found = f"{override_key(key)}={override_value(run.config.get(key))}"
    return f"the nearest, {run.name}, has {found} and not {override_value(wanted[key])}"
