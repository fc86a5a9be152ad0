"""Imports the module that `env.id` names, and makes its environment."""

import difflib
import importlib
import pkgutil
import sys
from contextlib import redirect_stdout
from types import ModuleType
from typing import Any

from hmp_pl.envs.outside.settings import PettingZooSettings
from hmp_pl.errors import UserError
from hmp_pl.schema.plugins import look_in_current_folder

_FACTORIES = {"auto": ("parallel_env", "env", "raw_env"), "parallel": ("parallel_env",), "aec": ("env", "raw_env")}


def _not_found(env_id: str, missing: str) -> str:
    package, _, part = missing.rpartition(".")
    if not package:
        return f"env.id={env_id}: '{missing}' is neither installed nor in the current folder"
    beside = [module.name for module in pkgutil.iter_modules(getattr(sys.modules[package], "__path__", []))]
    close = difflib.get_close_matches(part, beside, n=1)
    hint = f"; did you mean '{package}.{close[0]}{env_id.removeprefix(missing)}'?" if close else ""
    return f"env.id={env_id}: '{package}' has no module '{part}'{hint}"


def _imported(name: str) -> ModuleType:
    """Also finds a module that its package only passes on, as `from package import module` does."""
    package, _, last = name.rpartition(".")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name == name and isinstance(module := getattr(sys.modules.get(package), last, None), ModuleType):
            return module
        raise


def import_named(name: str, env_id: str) -> ModuleType:
    look_in_current_folder(name)
    try:
        # A banner on stdout would spoil the output of --json.
        with redirect_stdout(sys.stderr):
            return _imported(name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise UserError(_not_found(env_id, str(error.name))) from None
        hint = "; install what it needs" if isinstance(error, ImportError) else ""
        raise UserError(f"env.id={env_id} cannot be imported ({type(error).__name__}: {error}){hint}") from None


def make_pettingzoo_env(settings: PettingZooSettings) -> Any:
    module = import_named(settings.module, settings.id)
    wanted = _FACTORIES[settings.api]
    factory = next((name for name in wanted if callable(getattr(module, name, None))), None)
    if factory is None:
        raise UserError(f"env.id={settings.id} has no function {' or '.join(wanted)} for env.api={settings.api}")
    try:
        # A copy, since an environment may change the lists that it is given.
        return getattr(module, factory)(**settings.model_dump()["kwargs"])
    except Exception as error:
        call = ", ".join(f"{key}={value!r}" for key, value in settings.kwargs.items())
        raise UserError(
            f"{settings.id}.{factory}({call}) failed with {type(error).__name__}: {error}; check env.kwargs"
        ) from None
