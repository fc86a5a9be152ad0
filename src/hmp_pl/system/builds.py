"""Keeps compiled code from running after its sources have changed.

Each extension holds a record of the files that it was built from, so a binary that is copied or left behind still tells
the truth. setup.py runs this file before the package can be imported, so it needs nothing but the standard library.
"""

import hashlib
import json
import mmap
import os
import shlex
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path
from typing import TypedDict

PACKAGE = Path(__file__).parents[1]
_MARK = "hmp_pl was built from "


class Record(TypedDict):
    files: dict[str, str]  # each one's digest, by its path in the package
    options: str  # a digest of what the compilers were told


def digest(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]  # git may convert the line ends


def name_of(file: Path) -> str:
    return Path(os.path.relpath(file, PACKAGE)).as_posix()


def own_files(pyx: Path) -> list[Path]:
    """Those that go into an extension without being named in another of its files."""
    return [pyx, *filter(Path.exists, [pyx.with_suffix(".pxd")]), *sorted(pyx.parent.glob("*.c"))]


def as_c_source(record: Record) -> str:
    return (
        "#ifdef _WIN32\n__declspec(dllexport)\n#else\n__attribute__((used))\n#endif\n"
        f"const char hmp_built_from[] = {json.dumps(_MARK + json.dumps(record))};\n"
    )


def read_record(binary: Path) -> Record | None:
    try:
        with binary.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            start = content.rfind(_MARK.encode())
            return json.loads(content[start + len(_MARK) : content.find(b"\0", start)]) if start >= 0 else None
    except (OSError, ValueError):
        return None


def binary_of(pyx: Path) -> Path | None:
    """The one that `import` would load."""
    return next(filter(Path.exists, (pyx.with_name(pyx.stem + suffix) for suffix in EXTENSION_SUFFIXES)), None)


def require_current() -> None:
    """Exits with one line if an extension is not that of its sources. A wheel has no .pyx files to check."""
    for folder, _, names in sorted(os.walk(PACKAGE)):
        for name in sorted(name for name in names if name.endswith(".pyx")):
            if problem := _problem(Path(folder, name)):
                sys.exit(f"error: {problem}. Run: {_rebuild_command()}")


def _problem(pyx: Path) -> str | None:
    if (binary := binary_of(pyx)) is None:
        return f"{pyx} has not been compiled"
    if (record := read_record(binary)) is None:
        return f"{pyx} may have changed since it was compiled"
    for name in sorted({*record["files"], *map(name_of, own_files(pyx))}):
        file = PACKAGE / name
        if not file.is_file() or digest(file.read_bytes()) != record["files"].get(name):
            return f"{file} has changed since it was compiled"
    return None


def _rebuild_command() -> str:
    python, root = shlex.quote(sys.executable), shlex.quote(str(PACKAGE.parents[1]))
    if find_spec("Cython") and find_spec("setuptools"):
        return f"cd {root} && {python} setup.py -q build_ext --inplace"  # builds only what has changed
    return f"{python} -m pip install --no-deps --editable {root}"
