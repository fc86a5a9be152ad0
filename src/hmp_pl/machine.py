"""Facts about the machine that we run on."""

import os
import sys


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def same_imports() -> dict[str, str]:
    """The environment for a `python -P` that should find the modules that we find, and no others."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}


def share_cores_politely() -> None:
    """Must run before torch is imported.

    By default its idle threads spin for milliseconds, which slows training eightfold when another program wants a core.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
