"""Facts about the machine that we run on."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def available_cores(root: Path = Path("/")) -> int:
    """A container or a batch job may see all its host's cores, and be allowed the time of only a few.

    The counts of Python, torch, psutil and joblib all miss a quota on a nested control group.
    """
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min([visible, *_quotas(root)]))


def _quotas(root: Path) -> Iterator[int]:
    """In cores, of this process's control groups and of those above them, in cgroup v2 and v1."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = Path(name.lstrip("/"))
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / ("cpu" if controllers else "") / group
            with suppress(OSError, ValueError):  # no such limit
                allowed, period = map(int, " ".join((folder / file).read_text() for file in files).split())
                if allowed > 0:
                    yield allowed // period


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
