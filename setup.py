"""Builds the Cython extensions and ships conf/ inside the package; the rest is in pyproject.toml."""

import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

# No -march flag, so a wheel runs on any CPU. Without -ffp-contract=off the plain and vector paths would differ.
FLAGS = ["/O2"] if sys.platform == "win32" else ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[source.parent.as_posix()],
        depends=[header.as_posix() for header in source.parent.glob("*.h")],
        extra_compile_args=FLAGS,
    )


setup(
    packages=[*find_packages("src"), "hmp_pl.conf"],
    package_dir={"": "src", "hmp_pl.conf": "conf"},
    package_data={"hmp_pl.conf": ["**/*.yaml"], "": ["py.typed", "*.pyi", "viewer/*"]},
    include_package_data=False,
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
