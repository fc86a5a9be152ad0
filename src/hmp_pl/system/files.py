"""Checks the files that a user names, and writes so that neither a crash nor a full disk can damage what was there."""

import contextlib
import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

from hmp_pl.errors import UserError


def open_within(folder: int | None, path: Path, mode: str) -> IO[Any]:
    """Opens `path` relative to an open folder, wherever that has been moved to; None is the current folder."""
    return open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o666, dir_fd=folder))


def write_atomically(
    path: Path, content: bytes, *, within: int | None = None, check: Callable[[], None] = lambda: None
) -> None:
    """`check` may refuse the write, just before it takes effect."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with open_within(within, partial, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        check()
        os.replace(partial, path, src_dir_fd=within, dst_dir_fd=within)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with contextlib.suppress(OSError):
            os.unlink(partial, dir_fd=within)


def unused_name(path: Path) -> Path:
    """`path`, with a number added if it is taken."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(one for one in itertools.chain([path], numbered) if not os.path.lexists(one))


def check_output(name: str | Path, suffixes: Sequence[str]) -> Path:
    """Refuse, before any work is done, a file that a tool could not write. Missing folders are made."""
    path = Path(name).expanduser()
    if path.suffix.lower() not in suffixes:
        raise UserError(f"cannot write '{path}'; its name should end in {' or '.join(suffixes)}")
    if path.is_dir():
        raise UserError(f"'{path}' is a folder; give the name of a file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot make the folder '{path.parent}': {error.strerror}") from None
    if not os.access(path.parent, os.W_OK):
        raise UserError(f"cannot write in the folder '{path.parent}'; choose another")
    return path


def check_input(path: Path, max_bytes: int, way_out: str) -> None:
    """Refuses a file that is missing or too large to read."""
    if not path.is_file():
        raise UserError(f"'{path}' is not a file; {way_out}")
    if path.stat().st_size > max_bytes:
        raise UserError(f"'{path}' is over the limit of {max_bytes // 2**20} MiB")
