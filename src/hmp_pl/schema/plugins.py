"""Loads the user's own modules. Only the environment names them, never a config or a checkpoint."""

import importlib
import importlib.util
import os
import re
import sys
import sysconfig
import zlib
from collections.abc import Iterable
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from hmp_pl.errors import UserError

VARIABLE = "HMP_PL_PLUGINS"
PLUGIN_HINT = f"For one of your own, set {VARIABLE} to the file that registers it"
_FOLDER_VARIABLE = "HMP_PL_LAUNCH_FOLDER"

_named: set[str] = set()  # packages that a setting has named, such as a callback's or an environment's
_sources: dict[str, tuple[Path, bytes]] = {}  # by module, as they were when they ran


def _origin(thing: Any) -> str:
    """The same when a plugin is loaded again, or a notebook's cell is run again."""
    module = getattr(thing, "__module__", "")
    return f"{getattr(thing, '__qualname__', thing)} in {getattr(sys.modules.get(module), '__file__', module)}"


def _keep_sources(modules: Iterable[str], *, even_installed: bool = False) -> None:
    """Our own code is left out, and so by default is whatever a package's version identifies."""
    libraries = [sysconfig.get_path("stdlib"), sysconfig.get_path("scripts")]
    for name in modules:
        file = Path(getattr(sys.modules.get(name), "__file__", None) or "")
        is_installed = {"site-packages", "dist-packages"} & {*file.parts} or any(map(file.is_relative_to, libraries))
        if file.suffix == ".py" and name.partition(".")[0] != "hmp_pl" and (even_installed or not is_installed):
            with suppress(OSError):  # a notebook's cell has a file's name, but no file
                _sources.setdefault(name, (file, file.read_bytes()))


def user_sources() -> dict[str, bytes]:
    """The user's own code that this process has loaded, by the path under which each module would be imported."""
    _keep_sources([name for name in list(sys.modules) if name.partition(".")[0] in _named])
    found: dict[str, bytes] = {}
    for name, (file, content) in _sources.items():
        depth = name.count(".") + 1 + (file.name == "__init__.py")
        path = "/".join(file.parts[-depth:])
        found[f"{name}/{path}" if path in found else path] = content
    return found


def require_plain_name(what: str, name: str) -> None:
    if not (isinstance(name, str) and re.fullmatch(r"[a-z]\w*", name)):
        raise UserError(f"the {what} name {name!r:.60} should be lower-case letters, digits and underscores")


def require_free(what: str, name: str, holder: Any, newcomer: Any) -> None:
    """`holder` is what has the name now, if anything."""
    if holder is not None and _origin(holder) != _origin(newcomer):
        raise UserError(
            f"the {what} name '{name}' is taken by {_origin(holder)}; choose another for {_origin(newcomer)}"
        )
    # A script or a notebook may register things that no plugin holds, and may do so again after an edit.
    _sources.pop(getattr(newcomer, "__module__", ""), None)
    _keep_sources(getattr(one, "__module__", "") for one in getattr(newcomer, "__mro__", [newcomer]))


def launch_folder() -> Path:
    """Returns the folder where the command started, which `hydra.job.chdir=true` leaves. The user's code is there."""
    if _FOLDER_VARIABLE in os.environ:
        return Path(os.environ[_FOLDER_VARIABLE])
    from hydra.utils import to_absolute_path  # only here, since workers start sooner without it

    return Path(to_absolute_path("."))


def same_launch_folder() -> dict[str, str]:
    """Returns the variable that tells it to a process of ours."""
    return {_FOLDER_VARIABLE: str(launch_folder())}


def look_in_current_folder(module: str) -> None:
    """For a module that the user has named. It comes last, so that nothing there can stand in for an installed one."""
    importlib.invalidate_caches()
    _named.add(module.partition(".")[0])
    if PathFinder.find_spec(module.partition(".")[0], [here := str(launch_folder())]) and here not in sys.path:
        sys.path.append(here)


def load_plugins() -> None:
    """Each comma-separated entry is a `.py` file or the name of a module. None is loaded twice."""
    for entry in filter(None, map(str.strip, os.environ.get(VARIABLE, "").split(","))):
        before = set(sys.modules)
        name = _load_file(Path(entry).expanduser()) if entry.endswith(".py") else _load_module(entry)
        _keep_sources([name], even_installed=True)
        _keep_sources(sorted(set(sys.modules) - before - {"__mp_main__"}))  # multiprocessing's name for the program


def _load_file(given: Path) -> str:
    path = launch_folder() / given
    if (name := f"hmp_pl_plugin_{zlib.crc32(bytes(path.resolve())):x}") in sys.modules:
        return name
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise UserError(f"{VARIABLE} names '{given}', which is not a file")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]  # so that a notebook can try again
        raise
    return name


def _load_module(name: str) -> str:
    missing = UserError(f"{VARIABLE} names '{name}', which is neither an installed module nor a .py file")
    if not all(part.isidentifier() for part in name.split(".")):
        raise missing
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise missing from None
        raise
    return name
