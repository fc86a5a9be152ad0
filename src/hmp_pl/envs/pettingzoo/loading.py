"""Finds the module that `env.id` names, and makes its environment.

The id may come from someone else's checkpoint, so the module is judged by its place and its text before any of it runs.
"""

import ast
import difflib
import importlib
import pkgutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hmp_pl.envs.pettingzoo.settings import PettingZooSettings
from hmp_pl.errors import UserError

_FACTORIES = {"auto": ("parallel_env", "env", "raw_env"), "parallel": ("parallel_env",), "aec": ("env", "raw_env")}
_INSTALLED = ("site-packages", "dist-packages")


def admit_module(name: str) -> None:
    """Refuse what is not an environment that the user has put within reach, and make the rest importable."""
    if name.partition(".")[0] == "hmp_pl":  # its factory takes overrides, and those can name a program to launch
        raise UserError(f"env.id={name} is part of hmp_pl; choose one of its tasks with env=NAME")
    file = _locate(name)
    root = file.parents[name.count(".") + (file.stem == "__init__")]
    if folder := _run_folder_around(file, root):
        raise UserError(
            f"env.id={name} is '{file}', and '{folder}' holds a run or checkpoints. Code that may have come with a run "
            "is never imported; if you trust it, move it to a folder without them"
        )
    if not _offers_an_environment(file):
        raise UserError(
            f"env.id={name} is '{file}', which does not look like a PettingZoo environment; it should define "
            "parallel_env or raw_env, or import pettingzoo and define env"
        )
    if root == Path.cwd() and str(root) not in sys.path:
        sys.path.append(str(root))  # last, so that nothing here can stand in for an installed module


def _find_top(name: str) -> ModuleSpec | None:
    try:
        installed = find_spec(name)
    except ValueError:  # imported already, but not from anywhere
        return None
    return installed or PathFinder.find_spec(name, [str(Path.cwd())])


def _locate(name: str) -> Path:
    """Unlike `find_spec` on a dotted name, this does not import the packages on the way."""
    importlib.invalidate_caches()
    parts = name.split(".")
    if (spec := _find_top(parts[0])) is None:
        raise UserError(f"env.id={name}: '{parts[0]}' is neither installed nor in the current folder")
    for depth, part in enumerate(parts[1:], start=1):
        folders = list(spec.submodule_search_locations or ())
        if (spec := PathFinder.find_spec(part, folders)) is None:
            package = ".".join(parts[:depth])
            close = difflib.get_close_matches(part, [module.name for module in pkgutil.iter_modules(folders)], n=1)
            hint = f"; did you mean '{'.'.join([package, close[0], *parts[depth + 1 :]])}'?" if close else ""
            raise UserError(f"env.id={name}: '{package}' has no module '{part}'{hint}")
    if not (spec.origin or "").endswith(".py"):
        raise UserError(f"env.id={name} is not a .py file; name the module that defines parallel_env or env")
    return Path(str(spec.origin)).absolute()


def _run_folder_around(file: Path, root: Path) -> Path | None:
    """Between the import root and the file, a bare checkpoint counts too: a sender can leave the other files out."""
    for folder in (*file.parents, *file.resolve().parents):
        if (folder / "run.json").exists() and (folder / "checkpoints").exists():
            return folder
        on_the_way = folder.is_relative_to(root) and root.name not in _INSTALLED
        if on_the_way and (any(folder.glob("*.ckpt")) or any(folder.glob("checkpoints/*.ckpt"))):
            return folder
    return None


def _top_level(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield from _top_level(child)


def _offers_an_environment(file: Path) -> bool:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise UserError(f"'{file}' is not valid Python: {error}") from None
    names, imported = set(), set()
    for node in _top_level(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name)
            imported.add(node.name.partition(".")[0])
        elif isinstance(node, ast.ImportFrom):
            imported.add((node.module or "").partition(".")[0])
    # Many a script has a variable called `env`.
    return bool(names & {"parallel_env", "raw_env"}) or ("env" in names and "pettingzoo" in imported)


def make_outside_env(settings: PettingZooSettings) -> Any:
    """The module must have passed `admit_module`."""
    try:
        # A banner on stdout would spoil the output of --json.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning), redirect_stdout(sys.stderr):
            module = importlib.import_module(settings.id)
    except Exception as error:
        hint = "; install what it needs" if isinstance(error, ImportError) else ""
        raise UserError(f"env.id={settings.id} cannot be imported ({type(error).__name__}: {error}){hint}") from None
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
