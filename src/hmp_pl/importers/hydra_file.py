"""Writes an imported experiment as a Hydra config file."""

import hashlib
import itertools
import re
from typing import Any

import yaml

from hmp_pl.importers.experiment import Experiment

_HEADER = (
    "# @package _global_\n"
    "# Imported from an HMP experiment file. The digest {} tells an import whether it was edited.\n"
)
_TEXT_KEYS = (
    "logger.name",
    "init_from",
    "env.assumptions.version",
    *(f"env.unreal.{key}" for key in ("executable", "address", "level", "version")),
)


class _Text(str):
    """Always quoted, because OmegaConf reads more plain words as numbers than PyYAML does."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        """Teams may share a list, and an edit to one should not change the other."""
        return True

    def represent_text(self, text: _Text) -> yaml.Node:
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style='"')

    def represent_items(self, items: list[Any]) -> yaml.Node:
        """A roster or a point is one line, not one line for each item."""
        is_flat = not any(isinstance(item, list) for item in items)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_flat)


_Dumper.add_representer(_Text, _Dumper.represent_text)
_Dumper.add_representer(list, _Dumper.represent_items)


def _literal(text: str) -> _Text:
    """Keeps OmegaConf from evaluating `${...}`. Only backslashes just before that are escapes."""
    return _Text(re.sub(r"(?<!\\)(\\*+)\$\{", r"\1\1\\${", text))


def _nested(settings: dict[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in settings.items():
        *sections, name = key.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        branch[name] = _literal(value) if key in _TEXT_KEYS else value
    return dict(sorted(tree.items(), key=lambda item: isinstance(item[1], dict)))


def _with_header(body: str) -> str:
    return _HEADER.format(hashlib.sha256(body.encode()).hexdigest()[:8]) + body


def is_unedited_import(text: str) -> bool:
    return text == _with_header(text.split("\n", _HEADER.count("\n"))[-1])


def render(experiment: Experiment, *, primary: bool) -> str:
    """An option of the `experiment` group or, if `primary`, a whole config for Hydra's `--config-name`."""
    overrides = [{f"override /{group}": option} for group, option in experiment.groups.items()]
    defaults = ["config", *overrides, "_self_"] if primary else overrides
    parts = [
        yaml.dump(part, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=116)
        for part in ({"defaults": defaults}, _nested(experiment.settings))
    ]
    unused = []
    for section, fates in itertools.groupby(
        (fate for fate in experiment.fates if fate.reason), lambda fate: fate.section
    ):
        unused += [f"#   {section!a}\n", *(f"#     {ascii(fate.key)[1:-1]}: {fate.reason}\n" for fate in fates)]
    if unused:
        parts.append("".join(["# Keys of that file with no effect here:\n", *unused]))
    return _with_header("\n".join(parts))
