"""Keeps two checkouts that share a Python environment from running each other's code or configs."""

import importlib.util
import shlex
import sys
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_SCRIPT_FOLDERS = ("benchmarks", "examples", "tests")


def require_own(script: str | None) -> None:
    """Exits with one line if `script` belongs to another checkout than this package does."""
    if script is None:
        return
    folder = Path(script).resolve().parent
    root = folder.parent if folder.name in _SCRIPT_FOLDERS else folder
    if (theirs := root / "src" / "hmp_pl").is_dir() and not theirs.samefile(_PACKAGE):
        sys.exit(
            f"error: {script} would run the code and configs of {_PACKAGE}. Install its checkout with "
            f"`pip install -e`, best in an environment of its own, or run: "
            f"export PYTHONPATH={shlex.quote(str(root / 'src'))}"
        )


def use_own_configs() -> None:
    """A checkout keeps conf/ outside the package, where only an editable install, perhaps another's, points to it."""
    file = _PACKAGE.parents[1] / "conf" / "__init__.py"
    if _PACKAGE.parent.name == "src" and file.is_file():
        spec = importlib.util.spec_from_file_location("hmp_pl.conf", file)
        assert spec is not None
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
