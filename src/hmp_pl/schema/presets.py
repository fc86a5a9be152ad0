"""Reads the presets that come with hmp_pl, for code that Hydra is out of reach of."""

import functools
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf


def _files(group: str) -> Iterator[dict[str, Any]]:
    files = (file for file in (resources.files("hmp_pl.conf") / group).iterdir() if file.name.endswith(".yaml"))
    return (yaml.safe_load(file.read_bytes()) or {} for file in files)


@functools.cache
def outside_presets() -> dict[str, dict[str, Any]]:
    """The `env` section of each preset for an outside environment, by its name."""
    return {env["name"]: env for content in _files("env") if (env := content.get("env", {})).get("id")}


@functools.cache
def shipped_targets() -> list[dict[str, Any]]:
    """The callbacks and loggers."""
    entries = (entry for group in ("callbacks", "logger") for content in _files(group) for entry in content.values())
    return [entry for entry in entries if isinstance(entry, dict) and "_target_" in entry]


def shipped_text() -> str:
    """Returns the text of all the presets."""
    files = Path(str(resources.files("hmp_pl.conf"))).rglob("*.yaml")
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def is_shipped(group: str, option: str) -> bool:
    return option.isidentifier() and (resources.files("hmp_pl.conf") / group / f"{option}.yaml").is_file()


def preset_values(group: str, option: str, *, resolve: bool = True) -> dict[str, Any]:
    """The values that a preset gives its own section, over those of the presets that it builds on."""
    own = yaml.safe_load((resources.files("hmp_pl.conf") / group / f"{option}.yaml").read_bytes())
    names = [base.partition("@")[0] for base in own.pop("defaults", ()) if isinstance(base, str) and base != "_self_"]
    bases = [preset_values(group, name, resolve=False) for name in names]
    merged: Any = OmegaConf.to_container(OmegaConf.merge(*bases, own.get(group, own)), resolve=resolve)
    return merged
