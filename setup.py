"""Builds the Cython extensions and ships conf/ inside the package; the rest is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

# No -march flag, so a wheel runs on any CPU. Without -ffp-contract=off the plain and vector paths would differ.
_OPTIMISE = [] if "-O0" in os.environ.get("CFLAGS", "").split() else ["-O3"]
_UNIX_FLAGS = [*_OPTIMISE, "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
FLAGS = ["/O2"] if sys.platform == "win32" else _UNIX_FLAGS


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        [path.as_posix() for path in (source, *sorted(source.parent.glob("*.c")))],
        include_dirs=[source.parent.as_posix()],
        depends=[header.as_posix() for header in source.parent.glob("*.h")],
        extra_compile_args=FLAGS,
    )


setup(
    packages=[*find_packages("src"), "hmp_pl.conf"],
    package_dir={"": "src", "hmp_pl.conf": "conf"},
    package_data={"hmp_pl.conf": ["**/*.yaml"], "": ["py.typed", "*.pyi", "*.ckpt", "viewer/*"]},
    include_package_data=False,
    options={"build_ext": {"parallel": os.cpu_count()}},
    ext_modules=cythonize(
        [extension(source) for source in sorted(Path("src").rglob("*.pyx"))],
        build_dir="build/cython",
        include_path=["src"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    ),
)
