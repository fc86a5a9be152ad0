"""metrics.jsonl and other logs that hold one JSON object per update."""

import json
import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hmp_pl.system.files import open_within


def append_row(path: Path, row: Mapping[str, Any], *, within: int | None, check: Callable[[], None]) -> None:
    """NaN is written as null. `check` may refuse the write, once the file is open."""
    not_finite = {key: None for key, value in row.items() if isinstance(value, float) and not math.isfinite(value)}
    line = json.dumps({**row, **not_finite})
    try:
        with open_within(within, path, "ab") as file:
            check()
            file.write(f"{line}\n".encode())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def sync_rows(path: Path, *, within: int | None = None) -> None:
    """Waits until they are on the disk, which takes milliseconds."""
    try:
        with open_within(within, path, "ab") as file:
            os.fsync(file.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def read_rows(path: Path) -> list[dict[str, Any]]:
    """The complete rows. A line that a crash cut short is skipped."""
    rows = []
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(row, dict) and isinstance(row.get("update"), int):
            rows.append(row)
    return rows
