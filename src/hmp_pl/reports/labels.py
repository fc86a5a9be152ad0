"""Short names that stay distinct."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hmp_pl.envs.scripted import script_names
from hmp_pl.reports.reading import printable

_MAX_PLAYER_LABEL = 28


def told_apart(labels: list[str]) -> list[str]:
    """Number the labels that shortening has made equal."""
    counts = Counter(labels)
    return [
        f"{label} #{labels[: index + 1].count(label)}" if counts[label] > 1 else label
        for index, label in enumerate(labels)
    ]


def player_labels(names: Sequence[str]) -> dict[str, str]:
    """By name: a script's name, or as much of the end of a path as sets it apart."""
    paths = {name: _parts(name) for name in names if name not in script_names()}
    runs = {
        parts[:-1] if _is_file(name) else (*parts[:-1], parts[-1].partition("@")[0]) for name, parts in paths.items()
    }

    are_of_one_run = len(paths) > len(runs) == 1

    def label(name: str) -> str:
        if name not in paths:
            return name
        parts = paths[name]
        others = [paths.get(other, (other,)) for other in names if other != name]
        # A sweep's job is only a number, and every run has a last.ckpt.
        needs_folder = parts[-1].partition("@")[0].isdecimal() or (_is_file(name) and not are_of_one_run)
        depths = range(1 + needs_folder, len(parts) + 1)
        depth = next((n for n in depths if all(other[-n:] != parts[-n:] for other in others)), 1 + needs_folder)
        return _shortened(printable("/".join(parts[-depth:])))

    return dict(zip(names, told_apart([label(name) for name in names]), strict=True))


def _is_file(name: str) -> bool:
    return ".ckpt" in Path(name).name


def _parts(name: str) -> tuple[str, ...]:
    *folders, last = Path(name).expanduser().absolute().parts
    return (*(folder for folder in folders[1:] if folder != "checkpoints"), last.replace(".ckpt", ""))


def _shortened(text: str) -> str:
    kept = _MAX_PLAYER_LABEL // 2
    return text if len(text) <= _MAX_PLAYER_LABEL else f"{text[: kept - 1]}\N{HORIZONTAL ELLIPSIS}{text[-kept:]}"
