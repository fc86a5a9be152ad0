"""Trust belongs to the user, not to a file.

A saved setting that runs code or reaches a host counts only if this user gave it: on this command line, or when
launching this very run. The latter is remembered outside the run folder, which may have come from anybody.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import platformdirs

from hmp_pl.config import Config, RayRolloutSettings
from hmp_pl.envs.batched import BatchedSettings
from hmp_pl.envs.outside.settings import PettingZooSettings
from hmp_pl.errors import NotAllowed
from hmp_pl.schema.plugins import launch_folder
from hmp_pl.schema.presets import outside_presets, shipped_targets

_VARIABLE = "HMP_PL_ALLOWED"  # so that a sweep's jobs and DDP ranks know what the command line said


def spell(key: str, value: Any) -> str:
    """JSON also keeps control characters away from the terminal."""
    text = json.dumps(value, sort_keys=True)
    return f"{key}={value if isinstance(value, str) and text[1:-1] == value else text}"


def _for_playing(config: Config) -> list[str]:
    if not isinstance(env := config.env, PettingZooSettings | BatchedSettings):
        return []
    arguments = [spell(f"env.kwargs.{key}", value) for key, value in env.kwargs.items()]
    if isinstance(env, BatchedSettings):  # its id only picks from a list
        return arguments
    # A module in the current folder may have come with the run, whatever it is called.
    is_local = PathFinder.find_spec(env.module.partition(".")[0], [str(launch_folder())]) is not None
    shipped = [(preset["id"], preset.get("kwargs", {})) for preset in outside_presets().values()]
    if (env.id, env.kwargs) in shipped and not is_local:
        return []
    return [spell("env.id", env.id), *arguments]


def _is_shipped(entry: dict[str, Any]) -> bool:
    """Whether one of our own presets has this callback or logger, with other numbers at most."""

    def without_numbers(arguments: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in arguments.items() if not isinstance(value, int | float)}

    return without_numbers(entry) in map(without_numbers, shipped_targets())


def risky_settings(config: Config) -> list[str]:
    """Those that run code or reach a host when it trains, as `key=value`."""
    values: dict[str, Any] = {}
    if config.env.backend == "unreal":
        values |= {"env.unreal.executable": config.env.unreal.executable}
        values |= {"env.unreal.address": config.env.unreal.address}
    if isinstance(config.rollout, RayRolloutSettings):
        values["rollout.address"] = config.rollout.address
    if (logger := config.logger).mode != "disabled":  # an offline run names where `wandb sync` will send it
        values |= {"logger.mode": logger.mode == "online" and logger.mode, "logger.entity": logger.entity}
        values["logger.project"] = logger.project != logger.DEFAULT_PROJECT and logger.project
    built = {f"callbacks.{name}": entry for name, entry in config.callbacks.items()}
    built |= {f"logger.{name}": entry for name, entry in config.logger.others.items()}
    built |= {f"trainer.{name}": entry for name, entry in config.trainer.arguments.items()}
    values |= {key: entry for key, entry in built.items() if isinstance(entry, dict) and not _is_shipped(entry)}
    return [*_for_playing(config), *(spell(key, value) for key, value in values.items() if value)]


def _record(run_id: str, setting: str) -> Path:
    name = hashlib.sha256(json.dumps([run_id, setting]).encode()).hexdigest()
    return platformdirs.user_state_path("hmp_pl") / "allowed" / name


def remember(run_id: str, config: Config) -> None:
    """For a run that this user is launching."""
    try:
        for setting in risky_settings(config):
            (record := _record(run_id, setting)).parent.mkdir(parents=True, exist_ok=True)
            record.touch()
    except OSError as error:
        print(f"This run cannot be remembered as yours ({error}), so loading it will need --allow.", file=sys.stderr)


def _allowed() -> list[str]:
    return json.loads(os.environ.get(_VARIABLE, "[]"))


def is_allowed(key: str, value: Any) -> bool:
    """Whether the user gave it on this command line."""
    return spell(key, value) in _allowed()


@contextmanager
def allowing(settings: Iterable[str]) -> Iterator[None]:
    """Each is a `key=value` that the user typed."""
    before = _allowed()
    os.environ[_VARIABLE] = json.dumps([*before, *settings])
    try:
        yield
    finally:
        os.environ[_VARIABLE] = json.dumps(before)


def require_allowed(path: Path, run_id: str, config: Config, *, training: bool = False) -> None:
    """The tools never use a run's servers, cluster or W&B, so only a resume must have those allowed."""
    settings = risky_settings(config) if training else _for_playing(config)
    if unknown := [one for one in settings if one not in _allowed() and not _record(run_id, one).exists()]:
        raise NotAllowed(str(path), unknown)
