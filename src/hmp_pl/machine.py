"""Facts about the machine that we run on."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def available_cores(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """A container may see all its host's cores, and be allowed the time of only a few."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        allowed, period = map(int, quota_file.read_text().split())
    except (OSError, ValueError):  # no such limit
        return visible
    return min(visible, max(1, allowed // period))


def same_imports() -> dict[str, str]:
    """The environment for a `python -P` that should find the modules that we find, and no others."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}


def share_cores_politely() -> None:
    """Must run before torch is imported.

    By default its idle threads spin for milliseconds, which slows training eightfold when another program wants a core.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")


@contextmanager
def importing_quickly() -> Iterator[None]:
    """Torch and Lightning load very many objects that live for good. Searching them for garbage costs seconds."""
    modules, was_enabled = len(sys.modules), gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:  # or each job of a sweep would freeze the garbage of the one before
            gc.freeze()
        if was_enabled:
            gc.enable()
