"""Checkpoint files: Lightning's dictionary, plus a versioned entry of our own."""

import io
import pickle
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from hmp_pl.config import Config
from hmp_pl.errors import UserError
from hmp_pl.runs.folder import RunFolder
from hmp_pl.runs.migrations import gather_frozen_actors, name_pool_learner, seat_rivals
from hmp_pl.runs.names import locate
from hmp_pl.runs.trust import require_allowed
from hmp_pl.system.files import write_atomically

FORMAT_VERSION = 3
MAX_BYTES = 8 * 2**30
LAST, BEST = "last.ckpt", "best.ckpt"
POOL_KEY, STORE_KEY = "pool", "actors"
_KEY = "hmp_pl"


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    content: dict[str, Any]
    config: Config
    run_id: str
    update: int
    env_steps: int

    def learner_for(self, team: int | None) -> int:
        """The team whose policy plays `team`: its own if it learned, else the main learner's."""
        learned = team is not None and any(name.startswith(learner_prefix(team)) for name in self.content["state_dict"])
        return team if learned and team is not None else self.config.side

    def learner_weights(self, team: int | None = None) -> dict[str, torch.Tensor]:
        prefix, state = learner_prefix(self.learner_for(team)), self.content["state_dict"]
        return {name.removeprefix(prefix): weights for name, weights in state.items() if name.startswith(prefix)}

    def league(self, team: int | None = None) -> dict[str, Any]:
        return self.content["callbacks"][league_key(self.learner_for(team))]

    def stored_actor(self, holder: str, number: int) -> dict[str, Any] | None:
        store = self.content["callbacks"][STORE_KEY]
        return store["actors"].get(store["held"].get(holder, {}).get(number))

    @property
    def pool(self) -> dict[str, Any]:
        return self.content["callbacks"][POOL_KEY]


def learner_prefix(team: int) -> str:
    return f"teams.{team}."


def league_key(team: int) -> str:
    return f"league/{team}"


def stamp(content: dict[str, Any], config: Config, *, run_id: str, update: int, env_steps: int) -> None:
    content[_KEY] = {
        "format_version": FORMAT_VERSION,
        "config": config.model_dump(mode="json"),
        "run_id": run_id,
        "update": update,
        "env_steps": env_steps,
    }


def checkpoint_bytes(content: dict[str, Any]) -> bytes:
    # Through memory, because torch reports a full disk as an obscure RuntimeError.
    buffer = io.BytesIO()
    torch.save(content, buffer)
    return buffer.getvalue()


def require_plain(state: Any, what: str) -> None:
    """Anything can be saved, but a checkpoint that held a Python object could never be loaded."""
    try:
        if state:
            torch.load(io.BytesIO(checkpoint_bytes({"state": state})), weights_only=True)
    except (pickle.PickleError, TypeError, AttributeError):
        raise UserError(
            f"{what} may hold only tensors, numbers, text, lists and dicts, and nothing of numpy's"
        ) from None


def write_checkpoint(content: dict[str, Any], path: Path) -> None:
    write_atomically(path, checkpoint_bytes(content))


def _updates_saved(folder: RunFolder) -> dict[Path, int]:
    updates = {}
    for path in sorted(folder.checkpoints.glob("*.ckpt")):
        with suppress(UserError):  # not ours to judge
            updates[path] = read_untrusted(path).update
    return updates


def newest_checkpoint(folder: RunFolder) -> Path | None:
    """`last.ckpt`, unless a kill came between the first of the others and it."""
    if (last := folder.checkpoints / LAST).exists():
        return last
    updates = _updates_saved(folder)
    return max(updates, key=updates.__getitem__, default=None)


def keep_ending(folder: RunFolder, last: Checkpoint) -> list[Path]:
    """Copies the two policies that training on would replace, each to a name that holds its update."""
    kept = {f"ended-{last.update:06d}.ckpt": last}
    with suppress(UserError):  # a damaged or missing one holds nothing to keep
        if (best := read_untrusted(folder.checkpoints / BEST)).update != last.update:
            kept[f"best-{best.update:06d}.ckpt"] = best
    for name, checkpoint in kept.items():
        folder.write(folder.checkpoints / name, checkpoint_bytes(checkpoint.content))
    return [folder.checkpoints / name for name in kept]


def previous_ending(folder: RunFolder) -> Path | None:
    return max(folder.checkpoints.glob("ended-*.ckpt"), key=lambda path: path.name.zfill(32), default=None)


def make_newest(folder: RunFolder, checkpoint: Checkpoint) -> None:
    """Make an earlier checkpoint the run's last one, and delete those that followed it."""
    folder.write(folder.checkpoints / LAST, checkpoint_bytes(checkpoint.content))
    for path, update in _updates_saved(folder).items():
        if update > checkpoint.update:
            path.unlink()


def find_checkpoint(run: str | Path, prefer: str) -> Path:
    """The file that `run` names. In a run folder that is `prefer`."""
    path = locate(run)
    if not path.exists():
        raise UserError(f"'{path}' does not exist; give a run folder or a .ckpt file")
    if not path.is_dir():
        return path
    for candidate in (path / "checkpoints" / prefer, path / prefer):
        if candidate.is_file():
            return candidate
    nearby = [*sorted(path.glob("checkpoints/*.ckpt")), *sorted(file.parent for file in path.glob("*/checkpoints"))]
    hint = f"did you mean '{nearby[0]}'?" if nearby else "give a run folder or a .ckpt file"
    raise UserError(f"'{path}' has no checkpoints/{prefer}; {hint}")


@contextmanager
def restoring(path: Path) -> Iterator[None]:
    """Report a checkpoint whose parts do not fit together as the user's problem, not as a crash."""
    try:
        yield
    except UserError:
        raise
    except (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise UserError(f"'{path}' is incomplete or was edited ({type(error).__name__}: {error!s:.200})") from None


def read_checkpoint(path: Path) -> Checkpoint:
    """Refuses one whose environment would run code that the user has not allowed."""
    checkpoint = read_untrusted(path)
    require_allowed(path, checkpoint.run_id, checkpoint.config)
    return checkpoint


def read_untrusted(path: Path) -> Checkpoint:
    """For a caller that opens no environment from its config, or asks `trust` itself."""
    content = load_tensors(path)
    entry = content.get(_KEY) if isinstance(content, dict) else None
    if not isinstance(entry, dict) or not isinstance(entry.get("format_version"), int):
        raise UserError(f"'{path}' is not an hmp_pl checkpoint; give a run folder or a file from its checkpoints/")
    if entry["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"'{path}' has format version {entry['format_version']}, and this hmp_pl reads up to {FORMAT_VERSION}; "
            "upgrade hmp_pl"
        )
    with restoring(path):
        try:
            config = Config.parse(entry["config"])
        except UserError as error:
            raise UserError(f"the config in '{path}' is not valid: {error}") from None
        if entry["format_version"] == 1:
            content["callbacks"][STORE_KEY] = gather_frozen_actors(content["callbacks"], config)
            if POOL_KEY in content["callbacks"]:
                name_pool_learner(content["callbacks"][POOL_KEY])
        if entry["format_version"] < 3:
            seat_rivals(content, config)
        entry["format_version"] = FORMAT_VERSION
        return Checkpoint(path, content, config, str(entry["run_id"]), int(entry["update"]), int(entry["env_steps"]))


def load_tensors(path: Path) -> Any:
    """Load without executing anything, after checking the sums that torch itself ignores."""
    damaged = UserError(f"'{path}' is truncated, damaged or not a checkpoint; try another from the run's checkpoints/")
    if not path.is_file():
        raise damaged
    # One open file for both steps, since a running job may replace the path at any moment.
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise UserError(f"'{path}' holds more than the limit of {MAX_BYTES // 2**30} GiB")
                if archive.testzip() is not None:
                    raise damaged
            file.seek(0)
            with warnings.catch_warnings():  # about a foreign file, which is refused below
                warnings.filterwarnings("ignore", "Detected pickle protocol|.* looks like a TorchScript archive")
                return torch.load(file, map_location="cpu", weights_only=True)
        except UserError:
            raise
        except pickle.UnpicklingError:
            raise UserError(
                f"'{path}' is not an hmp_pl checkpoint: it holds Python objects, which are never loaded"
            ) from None
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
            raise damaged from None
