"""Reads which update a checkpoint holds, without torch and without building anything that the file describes."""

import pickletools
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MAX_BYTES = 64 * 2**20  # of the file's structure, which leaves out the tensors' values


def _literals(structure: bytes) -> Iterator[object]:
    """Yields the texts and whole numbers in their order. A repeated text is written as a reference to its first."""
    texts: dict[object, object] = {}
    previous = None
    for operation, argument, _ in pickletools.genops(structure):
        if operation.name.endswith("PUT"):
            texts[argument] = previous
        elif operation.name.endswith("GET"):
            yield texts.get(argument)
        elif argument is not None:
            yield argument
        previous = argument


def update_of(checkpoint: Path) -> int | None:
    """Returns the update that `stamp` wrote after the run's id, or None if the file is missing or damaged."""
    update, recent = None, deque[object](maxlen=3)
    if not checkpoint.is_file():
        return None
    with suppress(OSError, EOFError, RuntimeError, StopIteration, ValueError, zipfile.BadZipFile, zlib.error):
        with zipfile.ZipFile(checkpoint) as archive:
            name = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
            with archive.open(name) as file:
                structure = file.read(_MAX_BYTES)
        for literal in _literals(structure):
            if isinstance(literal, int) and len(recent) == 3 and (recent[0], recent[2]) == ("run_id", "update"):
                update = literal
            recent.append(literal)
    return update
