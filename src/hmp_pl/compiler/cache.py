"""The user's store of compiled code. A file's name says all that it was made from, so none is ever out of date."""

import functools
import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from hmp_pl.system.files import write_atomically

VARIABLE = "HMP_PL_CACHE_DIR"


def cache_folder() -> Path:
    return Path(os.environ.get(VARIABLE) or user_cache_path("hmp_pl")).expanduser().absolute()


def read(name: str) -> bytes | None:
    """A file starts with the digest of the rest, so that a damaged one is made again and never run."""
    file = cache_folder() / name
    stored = file.read_bytes() if os.path.isfile(file) else b""
    return stored[32:] if stored[:32] == hashlib.sha256(stored[32:]).digest() else None


@functools.cache
def _warn(message: str) -> None:
    print(message, file=sys.stderr)


def cached(name: str, make: Callable[[], bytes]) -> bytes:
    """Of several processes that want the same file, one makes it and the others wait."""
    if (content := read(name)) is not None:
        return content
    file = cache_folder() / name
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{file}.lock"):
            if (content := read(name)) is None:
                content = make()
                write_atomically(file, hashlib.sha256(content).digest() + content)
    except OSError as error:
        _warn(f"Every run will compile until {VARIABLE} is set, as '{file.parent}' cannot be used: {error.strerror}.")
    return make() if content is None else content
