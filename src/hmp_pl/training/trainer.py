"""Lightning's `Trainer`, with the callbacks, loggers and further arguments that the config names."""

import inspect
import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger

from hmp_pl.callbacks.base import Job
from hmp_pl.callbacks.checkpoints import SafeCheckpointIO
from hmp_pl.config import Config
from hmp_pl.config.lightning import TrainerSettings
from hmp_pl.errors import UserError
from hmp_pl.modules.module import LeagueModule
from hmp_pl.runs.checkpoint import Checkpoint, require_plain
from hmp_pl.schema.plugins import look_in_current_folder
from hmp_pl.system.extras import require_extra
from hmp_pl.training.ddp import OwnRanks, ddp_strategy

# The beginnings of those of Lightning's warnings that do not apply here.
_NOT_FOR_USERS = (
    "Your `IterableDataset` has `__len__` defined",  # it has no worker processes
    "You're resuming from a checkpoint that ended before the epoch ended",  # the learners decide where an epoch ends
    "[GT]PU available but not used",  # the config has chosen the device
    "The `srun` command is available",  # a job starts its own ranks
    r"`ModelCheckpoint\(monitor=.*\)` could not find",  # most updates have no evaluation, and `Monitors` finds a typo
    r"`isinstance\(treespec, LeafSpec\)` is deprecated",  # torch says so to Lightning
    "`broadcast_buffers` is deprecated",  # older versions of torch lack its successor
)


def check_devices(settings: TrainerSettings) -> None:
    name, devices = settings.accelerator, settings.devices
    has = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if not (has | {"gpu": any(has.values())}).get(name, True):
        raise UserError(f"trainer.accelerator={name} is not available to this build of torch; use cpu or auto")
    on_mps = name in ("mps", "gpu", "auto") and has["mps"]
    found = 1 if on_mps else torch.cuda.device_count() if name != "cpu" else 0
    if 0 < found < devices:
        raise UserError(
            f"trainer.devices={devices}, and there are {found} GPU(s); lower it, or use trainer.accelerator=cpu"
        )


def require_kind(made: Any, kind: type, what: str) -> Any:
    if not isinstance(made, kind):
        hint = "; import it from pytorch_lightning" if type(made).__module__.startswith("lightning.") else ""
        raise UserError(f"{what} is a {type(made).__name__}, and should be a pytorch_lightning {kind.__name__}{hint}")
    return made


def _built(key: str, entry: Mapping[str, Any], folder: Path | None = None) -> Any:
    look_in_current_folder(entry["_target_"])
    try:
        takes_folder = folder and "save_dir" in inspect.signature(get_object(entry["_target_"])).parameters
        return instantiate({"save_dir": str(folder), **entry} if takes_folder else dict(entry), _convert_="all")
    except (InstantiationException, ImportError, ValueError) as error:
        raise UserError(f"{key} cannot be built from {entry['_target_']}: {error.__cause__ or error}") from None


def configured_callbacks(config: Config) -> list[Callback]:
    entries = {f"callbacks.{name}": entry for name, entry in config.callbacks.items() if entry}
    return [require_kind(_built(key, entry), Callback, key) for key, entry in entries.items()]


def configured_loggers(config: Config, folder: Path) -> list[Logger]:
    """Those beside W&B. They write into the run's folder, unless they name a `save_dir`."""
    entries = {f"logger.{name}": entry for name, entry in config.logger.others.items()}
    if "logger.tensorboard" in entries:
        require_extra("tensorboard", "logger=tensorboard")
    return [require_kind(_built(key, entry, folder), Logger, key) for key, entry in entries.items()]


def check_states(callbacks: Sequence[Callback]) -> None:
    for callback in callbacks:
        require_plain(callback.state_dict(), f"the state of {type(callback).__name__}")


@contextmanager
def _in_our_terms() -> Iterator[None]:
    """Leaves out Lightning's tips and the warnings that do not apply here, and makes its refusals ours."""
    quiet = [logging.getLogger(name) for name in ("pytorch_lightning.utilities", "lightning_fabric.utilities")]
    levels = [logger.level for logger in quiet]
    for logger in quiet:
        logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            for message in _NOT_FOR_USERS:
                warnings.filterwarnings("ignore", message)
            yield
    except MisconfigurationException as error:
        raise UserError(str(error)) from None
    finally:
        for logger, level in zip(quiet, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def _against_env_steps(loggers: Sequence[Logger], module: LeagueModule) -> Iterator[None]:
    """Puts all that the loggers get on the axis of our own rows.

    Lightning and its callbacks would count gradient steps, and have no setting for that. A wrapper around a logger
    would hide its class from the user's callbacks, so the method is replaced instead.
    """

    def log_metrics(own: Callable[..., None], metrics: Mapping[str, float], step: int | None = None) -> None:
        own({"env_steps": module.row_env_steps, **metrics}, step=module.row_env_steps)

    methods = [logger.log_metrics for logger in loggers]
    try:
        for logger, method in zip(loggers, methods, strict=True):
            vars(logger)["log_metrics"] = partial(log_metrics, method)
        yield
    finally:
        for logger, method in zip(loggers, methods, strict=True):
            vars(logger)["log_metrics"] = method


def fit(job: Job, callbacks: list[Callback], loggers: Sequence[Logger], resumed: Checkpoint | None) -> None:
    settings = job.config.trainer
    arguments = {
        key: _built(f"trainer.{key}", value) if isinstance(value, dict) and "_target_" in value else value
        for key, value in {"enable_model_summary": False, **settings.arguments}.items()
    }
    for logger in loggers:
        logger.log_hyperparams(job.config.model_dump(mode="json"))
    job.module.row_env_steps = job.data.progress.env_steps
    with _in_our_terms(), _against_env_steps(loggers, job.module):
        trainer = Trainer(
            accelerator=settings.accelerator,
            devices=settings.devices,
            strategy=ddp_strategy() if settings.devices > 1 else "auto",
            use_distributed_sampler=False,
            callbacks=callbacks,
            logger=list(loggers) or False,
            plugins=[SafeCheckpointIO(job.folder, resumed), OwnRanks()],
            default_root_dir=job.folder.path,
            max_epochs=-1,
            limit_val_batches=0,
            val_check_interval=2,  # any but 1 keeps `EarlyStopping` from checking each epoch; see `Monitors`
            enable_progress_bar=False,
            **arguments,
        )
        if resumed is None:
            job.clock.restart(0.0)
        trainer.fit(job.module, datamodule=job.data, ckpt_path=resumed.path.resolve() if resumed else None)
