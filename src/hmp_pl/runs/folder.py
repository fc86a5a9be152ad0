"""A run folder. Nothing in it refers to its own path, so it can be moved."""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

import yaml
from filelock import FileLock, Timeout

from hmp_pl.config import Config
from hmp_pl.errors import UserError
from hmp_pl.files import write_atomically
from hmp_pl.runs import metrics
from hmp_pl.runs.provenance import describe_launch

FORMAT_VERSION = 1


def unique_name() -> str:
    """Sorts by time. The suffix keeps apart runs that start in the same second."""
    return f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def around(cls, checkpoint: Path) -> Self:
        folder = checkpoint.parent if checkpoint.parent.name == "checkpoints" else checkpoint.resolve().parent
        if folder.name != "checkpoints":
            raise UserError(
                f"'{checkpoint}' is not in a run folder; put it in a folder's checkpoints/, or use init_from= instead"
            )
        return cls(folder.parent)

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def tuning(self) -> Path:
        return self.path / "tune.yaml"

    @property
    def tuning_log(self) -> Path:
        return self.path / "tuning.jsonl"

    def require_unused(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"run_dir '{self.path}' is a file; choose a new folder")
        if any(self.checkpoints.glob("*.ckpt")):
            raise UserError(f"'{self.path}' already holds a run; continue it with resume=, or choose another run_dir")
        # A job of ours that died before its first update left nothing worth keeping.
        if self.metrics.exists() or (self.config.exists() and not (self.path / "run.json").exists()):
            raise UserError(f"'{self.path}' already holds a run's files; delete it, or choose another run_dir")

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Create the folder and keep other jobs out. The system frees the lock even after a hard kill."""
        self.checkpoints.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise UserError(f"another job is training in '{self.path}'; stop it first") from None
        try:
            yield
        finally:
            lock.release()

    def write_config(self, config: Config) -> None:
        write_atomically(self.config, yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False).encode())

    def record_launch(self, config: Config, run_id: str) -> None:
        """Write the config, and add this launch to `provenance/`."""
        self.write_config(config)
        identity = {"format_version": FORMAT_VERSION, "run_id": run_id}
        write_atomically(self.path / "run.json", json.dumps(identity).encode())
        launches = self.path / "provenance"
        launches.mkdir(exist_ok=True)
        number = len(list(launches.glob("*.json"))) + 1
        record, diff = describe_launch()
        write_atomically(launches / f"launch-{number}.json", json.dumps(record, indent=1).encode())
        if diff:
            write_atomically(launches / f"launch-{number}.diff", diff)

    def keep_superseded(self) -> Path:
        """Copy aside what resuming from an earlier checkpoint is about to overwrite."""
        kept = self.path / "superseded" / unique_name()
        shutil.copytree(self.checkpoints, kept / "checkpoints")
        for file in (self.metrics, self.config, self.tuning_log):
            if file.exists():
                shutil.copy2(file, kept)
        return kept

    def rewind(self, update: int) -> None:
        for log in (self.metrics, self.tuning_log):
            metrics.rewind(log, update)
