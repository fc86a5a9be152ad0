"""A run folder. Nothing in it refers to its own path, so it can be moved."""

import json
import math
import os
import secrets
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO, Any, Self

import yaml
from filelock import FileLock, Timeout

from hmp_pl.config import Config
from hmp_pl.errors import RunFailure, UserError
from hmp_pl.runs.metrics import read_rows
from hmp_pl.runs.provenance import describe_launch
from hmp_pl.schema.plugins import user_sources
from hmp_pl.system.files import open_within, write_atomically

FORMAT_VERSION = 1
_LOCK = ".lock"
_LOCK_SECONDS = 1  # `hmp-pl watch` takes the lock for a moment, to see whether a job holds it


class FolderLost(RunFailure):
    """The folder that a job claimed was moved or deleted."""


def unique_name() -> str:
    """Sorts by time. The suffix keeps apart runs that start in the same second."""
    return f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.checkpoints, self.buffer = path, path / "checkpoints", path / "buffer"
        self.config, self.metrics, self.pool = path / "config.yaml", path / "metrics.jsonl", path / "pool.json"
        self.tuning, self.tuning_log = path / "tune.yaml", path / "tuning.jsonl"
        self._descriptor: int | None = None  # of the folder, while it is claimed
        self._lock: os.stat_result | None = None
        self._unsynced: set[Path] = set()  # logs

    @classmethod
    def around(cls, checkpoint: Path) -> Self:
        folder = checkpoint.parent if checkpoint.parent.name == "checkpoints" else checkpoint.resolve().parent
        if folder.name != "checkpoints":
            raise UserError(
                f"'{checkpoint}' is not in a run folder; put it in a folder's checkpoints/, or use init_from= instead"
            )
        return cls(folder.parent)

    @property
    def run_id(self) -> str | None:
        """That of the job that last started here."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            return str(json.loads((self.path / "run.json").read_bytes())["run_id"])
        return None

    def require_unused(self, *, restart: bool = False) -> None:
        """With `restart`, metrics that have no checkpoint may be put aside."""
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"run_dir '{self.path}' is a file; choose a new folder")
        if any(self.checkpoints.glob("*.ckpt")):
            raise UserError(
                f"'{self.path}' already holds a run; continue it with resume=auto, or choose another run_dir"
            )
        foreign = self.run_id is None and (self.config.exists() or self.metrics.exists())
        # A job saves after its first update, so a kill before that leaves one row at most.
        if foreign or (not restart and self.metrics.exists() and len(read_rows(self.metrics)) > 1):
            raise UserError(f"'{self.path}' already holds a run's files; delete it, or choose another run_dir")

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Create the folder and keep other jobs out. The system frees the lock even after a hard kill."""
        self.checkpoints.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.path / _LOCK, timeout=_LOCK_SECONDS))
            except Timeout:
                raise UserError(f"another job is training in '{self.path}'; stop it first") from None
            if os.open in os.supports_dir_fd:  # Windows has none, and moves no folder that holds an open file
                self._descriptor = os.open(self.path, os.O_RDONLY)
                stack.callback(os.close, self._descriptor)
            self._lock = (self.path / _LOCK).stat()
            try:
                yield
            finally:
                self._descriptor = self._lock = None

    def _holds_our_lock(self, path: Path, within: int | None = None) -> bool:
        try:
            return self._lock is None or os.path.samestat(self._lock, os.stat(path, dir_fd=within))
        except OSError:
            return False

    @property
    def is_displaced(self) -> bool:
        """Whether the claimed folder is no longer at `path`, where another run may be by now."""
        return not self._holds_our_lock(self.path / _LOCK)

    def _inside(self, path: Path) -> Path:
        """A claimed folder is written through its descriptor, so no write can reach one that takes its name."""
        if self._descriptor is None:
            return path
        self._require_ours()
        return path.relative_to(self.path)

    def _require_ours(self) -> None:
        """A write asks again once its file is open, since a job may stall while a new run takes the emptied folder."""
        if self._descriptor is not None and not self._holds_our_lock(Path(_LOCK), self._descriptor):
            raise FolderLost(f"'{self.path}' was deleted while this job was training in it")

    def write(self, path: Path, content: bytes) -> None:
        """The logs reach the disk first, so that a checkpoint is never ahead of them."""
        inside = self._inside(path)
        while self._unsynced:
            with self._appending(self._unsynced.pop()) as file:
                os.fsync(file.fileno())
        for parent in reversed(inside.parents[:-1]):
            with suppress(FileExistsError):
                os.mkdir(parent, dir_fd=self._descriptor)
        write_atomically(inside, content, within=self._descriptor, check=self._require_ours)

    def append(self, log: Path, row: Mapping[str, Any]) -> None:
        """NaN is written as null."""
        not_finite = {key: None for key, value in row.items() if isinstance(value, float) and not math.isfinite(value)}
        with self._appending(log) as file:
            file.write(f"{json.dumps({**row, **not_finite})}\n".encode())
        self._unsynced.add(log)

    @contextmanager
    def _appending(self, log: Path) -> Iterator[IO[bytes]]:
        try:
            with open_within(self._descriptor, self._inside(log), "ab") as file:
                self._require_ours()
                yield file
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(log)) from error

    def log_changes(
        self, old: Config, new: Config, *, update: int, env_steps: int, actions: Collection[str] = ()
    ) -> str | None:
        """Notes the keys that differ, and any actions, and returns them in words. None if there are none."""
        was, now = old.by_key(), new.by_key()
        changes = {key: {"old": was[key], "new": now[key]} for key in now if key in was and was[key] != now[key]}
        if not (changes or actions):
            return None
        entry = {"update": update, "env_steps": env_steps, "changes": changes, "actions": sorted(actions)}
        self.append(self.tuning_log, entry)
        return ", ".join([*(f"{key} {was[key]} -> {now[key]}" for key in changes), *sorted(actions)])

    def write_config(self, config: Config) -> None:
        self.write(self.config, yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False).encode())

    def record_launch(self, config: Config, run_id: str) -> None:
        """Write the config, and add this launch to `provenance/`."""
        # First, since it marks the other files as those of a job of ours.
        self.write(self.path / "run.json", json.dumps({"format_version": FORMAT_VERSION, "run_id": run_id}).encode())
        self.write_config(config)
        launches = self.path / "provenance"
        number = len(list(launches.glob("*.json"))) + 1
        record, diff = describe_launch()
        self.write(launches / f"launch-{number}.json", json.dumps(record, indent=1).encode())
        if diff:
            self.write(launches / f"launch-{number}.diff", diff)
        for name, source in user_sources().items():
            self.write(launches / f"launch-{number}" / name, source)

    def keep_superseded(self) -> Path:
        """Copy aside what going back to an earlier checkpoint, or to the start, is about to overwrite."""
        kept = self.path / "superseded" / unique_name()
        shutil.copytree(self.checkpoints, kept / "checkpoints")
        if self.buffer.exists():
            shutil.copytree(self.buffer, kept / "buffer")
        for file in (self.metrics, self.config, self.tuning_log):
            if file.exists():
                shutil.copy2(file, kept)
        return kept

    def rewind(self, update: int) -> None:
        """Drop the rows after `update`, which the run will write again."""
        for log in (self.metrics, self.tuning_log):
            if log.exists():
                self.write_rows(log, [row for row in read_rows(log) if row["update"] <= update])

    def write_rows(self, log: Path, rows: list[dict[str, Any]]) -> None:
        self.write(log, "".join(json.dumps(row) + "\n" for row in rows).encode())
