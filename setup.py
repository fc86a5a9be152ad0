"""Builds the Cython extensions and ships conf/ inside the package; the rest is in pyproject.toml."""

import os
import re
import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

PACKAGE = Path("src/hmp_pl")
builds = SimpleNamespace(**runpy.run_path(str(PACKAGE / "system" / "builds.py")))

# No -march flag, so a wheel runs on any CPU. Without -ffp-contract=off the plain and vector paths would differ.
_OPTIMISE = [] if "-O0" in os.environ.get("CFLAGS", "").split() else ["-O3"]
_UNIX_FLAGS = [*_OPTIMISE, "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
FLAGS = ["/O2"] if sys.platform == "win32" else _UNIX_FLAGS
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
}

_INCLUDED = re.compile(r"""\b(?:include|extern\s+from)\s*["'<]+([\w./-]+)""")
_CIMPORT = re.compile(r"^[ \t]*(?:from\s+\S+\s+)?cimport\s*(?:\([^)]*|.*)", re.MULTILINE)


def inputs_of(source: Path) -> list[Path]:
    """Every file of the package that goes into an extension, however indirectly."""
    found = builds.own_files(source)
    for file in found:  # which grows
        text = file.read_text(encoding="utf-8")
        named = [
            folder / name for name in _INCLUDED.findall(text) for folder in (file.parent, source.parent, Path("src"))
        ]
        words = re.findall(r"\w+", " ".join(_CIMPORT.findall(text)))
        named += [pxd for pxd in PACKAGE.rglob("*.pxd") if pxd.stem in words]
        for path in (Path(os.path.normpath(path)) for path in named):
            if path.is_file() and path.is_relative_to(PACKAGE) and path not in found:
                found.append(path)
    return sorted(found)


def extensions_for(source: Path) -> list[Extension]:
    name = ".".join(source.relative_to("src").with_suffix("").parts)
    record = {
        "files": {builds.name_of(file): builds.digest(file.read_bytes()) for file in inputs_of(source)},
        "options": builds.digest(repr((FLAGS, DIRECTIVES, os.environ.get("CFLAGS"))).encode()),
    }
    binary = builds.binary_of(source)
    if "--inplace" in sys.argv and "--force" not in sys.argv and binary and builds.read_record(binary) == record:
        return []

    # Cython and setuptools go by times, and would miss an older file that is put back. With its folder gone, they
    # have to make the extension afresh.
    folder = Path("build/cython", name)
    stamp, text = folder / "built_from.c", builds.as_c_source(record)
    if not (stamp.exists() and stamp.read_text() == text):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        stamp.write_text(text)

    extension = Extension(
        name,
        [file.as_posix() for file in builds.own_files(source) if file.suffix != ".pxd"],
        include_dirs=[source.parent.as_posix(), "src"],
        extra_compile_args=FLAGS,
    )
    (extension,) = cythonize([extension], build_dir=str(folder), include_path=["src"], compiler_directives=DIRECTIVES)
    for copy in folder.rglob("*.h"):  # Cython copies some headers, away from those that they include
        copy.unlink()
    extension.sources.append(stamp.as_posix())
    return [extension]


setup(
    packages=[*find_packages("src"), "hmp_pl.conf"],
    package_dir={"": "src", "hmp_pl.conf": "conf"},
    package_data={"hmp_pl.conf": ["**/*.yaml"], "": ["py.typed", "*.pyi", "*.ckpt", "*.json", "viewer/*"]},
    include_package_data=False,
    options={"build_ext": {"parallel": os.cpu_count()}},
    ext_modules=[extension for source in sorted(Path("src").rglob("*.pyx")) for extension in extensions_for(source)],
)
