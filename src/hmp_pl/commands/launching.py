"""From overrides to a job that starts or continues, for the command line and for Python alike."""

import signal
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hmp_pl.commands.composition import (
    compose_with_choices,
    hydra_errors,
    own_hydra,
    with_keys_of_swept_groups,
    with_open_keys,
)
from hmp_pl.commands.labels import refuse_merged_options
from hmp_pl.commands.resuming import (
    AUTO,
    anchored_files,
    checked_for_job,
    keeping_live_changes,
    left_out_of_line,
    resumed_config,
    was_typed,
    with_saved_keys,
)
from hmp_pl.commands.shell import hydra_quoted, search_path
from hmp_pl.config import Config
from hmp_pl.errors import UserError
from hmp_pl.runs import trust
from hmp_pl.runs.folder import RunFolder, unique_name
from hmp_pl.system.machine import importing_quickly

if TYPE_CHECKING:
    from pytorch_lightning import Callback
    from pytorch_lightning.loggers import Logger

    from hmp_pl.training.summary import Summary

_PATH_KEYS = ("resume", "init_from", "run_dir", "opponent.players")


def _quote_path(argument: str, sweeping: bool) -> str:
    """Hydra's grammar rejects many plain paths, such as `~/runs` or `runs (old)`, and reads `007` as 7."""
    typed, _, value = argument.partition("=")
    key = typed.lstrip("+")
    is_hydra_syntax = value == "null" or value[:1] in ("", "'", '"') or "${" in value or (sweeping and "," in value)
    is_hydra_syntax |= key == "opponent.players" and value.startswith("[")
    return f"{typed}={hydra_quoted(value)}" if key in _PATH_KEYS and not is_hydra_syntax else argument


def for_hydra(overrides: Sequence[str], *, sweeping: bool = False) -> list[str]:
    refuse_merged_options(overrides)
    overrides = with_saved_keys(with_open_keys(overrides))
    return [_quote_path(one, sweeping) for one in (with_keys_of_swept_groups(overrides) if sweeping else overrides)]


def _new_folder(config: Config) -> Path:
    if config.resume == AUTO and not config.run_dir:
        raise UserError("resume=auto needs run_dir=, the folder in which to start the run or find it")
    return Path(config.run_dir).expanduser() if config.run_dir else Path("outputs") / unique_name()


def launch(
    config: Config,
    overrides: Sequence[str],
    deferred: Mapping[str, Any],
    path: Path | None = None,
    *,
    in_sweep: bool = False,
    **options: Any,
) -> "Summary":
    """`path` is the folder for a new run, if it is not the config's. `options` are `run_job`'s."""
    named = None if config.resume == AUTO else config.resume
    folder = RunFolder(path or _new_folder(config))
    # Imported only now, so that a mistake in the config is reported without waiting for torch.
    with importing_quickly():
        from hmp_pl.runs.checkpoint import LAST, find_checkpoint, newest_checkpoint, read_untrusted
        from hmp_pl.training.job import run_job

    # A job that a cluster has requeued finds its own id in its folder.
    continues = config.resume == AUTO or options.get("run_id", "") == folder.run_id
    file = find_checkpoint(named, LAST) if named else newest_checkpoint(folder) if continues else None
    with trust.allowing(trust.risky_settings(config)):
        if file is None:
            files = anchored_files(config.file_keys(), config.by_key())
            return run_job(config.with_values({"resume": None, **files}), folder, restart=continues, **options)
        checkpoint = read_untrusted(file)
        if "optimizer_states" not in checkpoint.content:
            raise UserError(f"'{file}' holds only weights and cannot be resumed; start from it with init_from=")
        folder = RunFolder.around(file)
        if named and config.run_dir and Path(config.run_dir).expanduser().resolve() != folder.path.resolve():
            raise UserError(f"a resumed run continues in '{folder.path}'; leave run_dir out, or move the folder first")
        # A sweep's job that took over another's tuned keys would be credited with what that one learned.
        given = keeping_live_changes(config, checkpoint.config, folder) if continues else config
        may_tune = not (continues and in_sweep)
        config = resumed_config(
            checkpoint.config, given, overrides, deferred, repeats_launch=continues, may_tune=may_tune
        )
        if continues and (own := left_out_of_line(given, config)):
            print(f"The run in {folder.path} keeps its own {' '.join(own)}.", file=sys.stderr)
        with trust.allowing(one for one in trust.risky_settings(config) if was_typed(one, overrides)):
            trust.require_allowed(file, checkpoint.run_id, config, training=True)
        return run_job(config, folder, checkpoint, restart=continues, **options)


def train(
    overrides: Sequence[str] = (),
    *,
    callbacks: Sequence["Callback"] = (),
    loggers: Sequence["Logger"] = (),
    config_dir: str | Path | None = None,
    allow: Sequence[str] = (),
) -> "Summary":
    """Run the job that `hmp-pl train` would, in this process. A signal that stops it is raised once it has saved."""
    if isinstance(overrides, str):
        raise UserError(f"overrides should be a list, as in train({overrides.split()})")
    overrides = for_hydra(overrides)
    if config_dir:
        overrides.append(search_path(Path(config_dir)))
    with hydra_errors(overrides), own_hydra():
        composed, choices = compose_with_choices("config", overrides)
        config, deferred = checked_for_job(composed, "config", overrides, choices)
    with trust.allowing(allow):
        summary = launch(config, overrides, deferred, callbacks=callbacks, loggers=loggers, owns_process=False)
    raise_signal_of(summary)
    return summary


def raise_signal_of(summary: "Summary") -> None:
    """Or a loop over runs would just go on to the next."""
    if summary.signal is not None:
        raise KeyboardInterrupt if summary.signal == signal.SIGINT else SystemExit(128 + summary.signal)
