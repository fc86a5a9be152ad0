"""Decides in which row and column of the table of tasks by algorithms each group belongs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from hmp_pl.reports.grouping import Group, Presets
from hmp_pl.reports.labels import told_apart
from hmp_pl.reports.naming import TASK_NAMES, Label, is_task_key
from hmp_pl.reports.variants import CHOICES, Variant, default_labels, differing_keys, override_value


@dataclass(frozen=True)
class _Entry:
    family: str  # the name that was chosen or given, to which a label adds only what varies within the family
    variant: Variant
    task: str = ""


@dataclass(eq=False)
class _Arm:
    """Entries of one family that get the same name."""

    variant: Variant
    entries: dict[int, _Entry]


def place(
    groups: Sequence[Group], opponents: Sequence[str | None], labels: Sequence[Label], presets: Presets
) -> list[tuple[str, str]]:
    """Each group's task and algorithm. `opponents` are those against whom the groups' scores were measured."""
    # A user who names an algorithm by a key of the environment, such as a shaped reward, wants a column for it.
    claimed = {key for label in labels if not label.is_of_task for key in label.values} - TASK_NAMES

    def is_of_task(key: str) -> bool:
        return is_task_key(key) and key not in claimed

    envs = [_Entry(one.names.task or _chosen(one, "env.name"), _overriding(one.variant, TASK_NAMES)) for one in groups]
    games = _names(envs, is_of_task)
    faced = _positions(games)
    tasks = [
        f"{game} against {opponent}" if opponent and len({opponents[index] for index in faced[game]}) > 1 else game
        for game, opponent in zip(games, opponents, strict=True)
    ]
    families = [one.names.algorithm or _chosen(one, "algo.name") for one in groups]
    cells = list(zip(families, tasks, strict=True))
    # Finding a task's usual model takes as long as reading ten runs, and matters only where models are compared.
    compares_models = len(set(zip(cells, (_chosen(one, "model.name") for one in groups), strict=True))) > len(
        set(cells)
    )
    entries = [
        _Entry(family, _with_model(one, presets) if compares_models else one.variant, task)
        for one, (family, task) in zip(groups, cells, strict=True)
    ]
    algorithms = _names(entries, lambda key: not is_of_task(key))
    for row in _positions(tasks).values():  # whatever else sets two groups apart, they never share a cell
        for index, name in zip(row, told_apart([algorithms[index] for index in row]), strict=True):
            algorithms[index] = name
    return list(zip(tasks, algorithms, strict=True))


def _chosen(group: Group, key: str) -> str:
    return override_value(group.variant.values.get(key))


def _with_model(group: Group, presets: Presets) -> Variant:
    """A model counts as an override unless it is the one that the task brings."""
    usual = presets(group.runs[0].config | {"model.name": None}).get("model.name")
    return _overriding(group.variant, () if group.variant.values.get("model.name") == usual else ("model.name",))


def _overriding(variant: Variant, keys: Iterable[str]) -> Variant:
    return Variant(variant.values, variant.overridden.union(keys))


def _positions(names: Sequence[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        positions.setdefault(name, []).append(index)
    return positions


def _names(entries: Sequence[_Entry], counts: Callable[[str], bool]) -> list[str]:
    names: dict[int, str] = {}
    for family, members in _positions([entry.family for entry in entries]).items():
        arms = _arms({index: entries[index] for index in members}, counts)
        for arm, label in zip(arms, default_labels([arm.variant for arm in arms]), strict=True):
            names |= dict.fromkeys(arm.entries, f"{family} {label}" if len(arms) > 1 else family)
    return [names[index] for index in range(len(entries))]


def _arms(family: dict[int, _Entry], counts: Callable[[str], bool]) -> list[_Arm]:
    """Only keys that vary within a task split a family, so what was set or tuned for each task does not."""
    entries = list(family.values())
    rows = _positions([entry.task for entry in entries]).values()
    keys = {key for row in rows for key in differing_keys([entries[at].variant for at in row]) if counts(key)}
    equal: dict[str, _Arm] = {}
    for index, entry in family.items():
        values = {key: entry.variant.values[key] for key in sorted(keys) if key in entry.variant.values}
        arm = _Arm(Variant(values, entry.variant.overridden & keys), {index: entry})
        _join(equal.setdefault(override_value(values), arm), arm)
    arms: list[_Arm] = []
    for arm in equal.values():
        if len(rows) > 1 and (twin := next((other for other in arms if _differ_by_presets(arm, other)), None)):
            _join(twin, arm)
        else:
            arms.append(arm)
    return arms


def _differ_by_presets(one: _Arm, other: _Arm) -> bool:
    """They are on different tasks, and agree in every value that either of them overrides."""
    keys = one.variant.overridden | other.variant.overridden | (set(CHOICES) - {"model.name"})
    agree = all(one.variant.values.get(key) == other.variant.values.get(key) for key in keys)
    return agree and {entry.task for entry in one.entries.values()}.isdisjoint(e.task for e in other.entries.values())


def _join(arm: _Arm, other: _Arm) -> None:
    ours, theirs = arm.variant.values, other.variant.values
    values = {key: value if ours.get(key) == theirs.get(key) else "default" for key, value in (ours | theirs).items()}
    arm.variant = Variant(values, arm.variant.overridden | other.variant.overridden)
    arm.entries |= other.entries
