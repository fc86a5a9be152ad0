"""`hmp-pl train`: Hydra's command line around one job, or a sweep of them."""

import itertools
import math
import os
import re
import shlex
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from hmp_pl.commands.composition import CONFIG_MODULE, HYDRA_VERSION, hydra_errors, with_open_keys
from hmp_pl.commands.main import reporting_errors
from hmp_pl.commands.resuming import checked_for_job, resumed_config, with_saved_keys
from hmp_pl.commands.shell import hydra_quoted, program
from hmp_pl.commands.sweeping import SpreadSweep, ending_on_signal, jobs_at_once
from hmp_pl.config import Config
from hmp_pl.envs.scripted import script_names
from hmp_pl.errors import RunFailure, UserError
from hmp_pl.extras import require_ray
from hmp_pl.league.settings import PoolSettings
from hmp_pl.machine import importing_quickly
from hmp_pl.plugins import load_plugins
from hmp_pl.runs.folder import RunFolder, unique_name
from hmp_pl.runs.names import locate, split_player

if TYPE_CHECKING:
    from hmp_pl.training.job import Summary

_PATH_KEYS = ("resume", "init_from", "run_dir", "opponent.players")
_MOST_JOBS_CHECKED = 64


class CheckSweep(Callback):
    """Refuses a sweep before its first job if the config of any of its first jobs is wrong."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        # Hydra turns a callback's exceptions into warnings, so this must exit.
        with reporting_errors(), hydra_errors():
            num_jobs = self._check(config)
        if count := jobs_at_once(config.hydra, num_jobs):
            SpreadSweep.begin(count, Path(config.hydra.sweep.dir))

    def _check(self, config: DictConfig) -> int:
        """Returns the size of the grid."""
        choices = []
        for override in OverridesParser.create().parse_overrides(list(config.hydra.overrides.task)):
            if not override.is_sweep_override():
                choices.append([override.input_line])
            elif override.is_choice_sweep() or override.is_range_sweep():
                key = override.get_key_element()
                choices.append([f"{key}={value}" for value in override.sweep_string_iterator()])
        for chosen in itertools.islice(itertools.product(*choices), _MOST_JOBS_CHECKED):
            config_name, overrides = config.hydra.job.config_name, list(map(str, chosen))
            job, _ = checked_for_job(hydra.compose(config_name, overrides), config_name, overrides)
            if job.rollout.name == "ray":
                require_ray()
            for source in (job.resume, job.init_from):
                if source and not locate(source).exists():
                    raise UserError(f"'{source}' does not exist; give a run folder or a .ckpt file")
            if not job.resume:
                for name in job.opponent.players if isinstance(job.opponent, PoolSettings) else ():
                    if name not in script_names():
                        split_player(name)
                RunFolder(Path(config.hydra.sweep.dir) / "0").require_unused()
        return math.prod(map(len, choices))


def _new_folder(config: Config) -> RunFolder:
    runtime = HydraConfig.get()
    hydra_folder = Path(runtime.runtime.output_dir)
    if runtime.mode == RunMode.MULTIRUN or (not config.run_dir and runtime.run.dir != "."):
        return RunFolder(
            hydra_folder.relative_to(Path.cwd()) if hydra_folder.is_relative_to(Path.cwd()) else hydra_folder
        )
    return RunFolder(Path(config.run_dir).expanduser() if config.run_dir else Path("outputs") / unique_name())


def _train(composed: DictConfig, sweep: SpreadSweep | None = None) -> "Summary":
    overrides = list(HydraConfig.get().overrides.task)
    config, deferred = checked_for_job(composed, str(HydraConfig.get().job.config_name), overrides)
    # Imported only now, so that a mistake in the config is reported without waiting for torch.
    with importing_quickly():
        from hmp_pl.runs.checkpoint import LAST, Checkpoint, find_checkpoint, read_checkpoint
        from hmp_pl.training.job import run_job

    def train(config: Config, folder: RunFolder, resumed: Checkpoint | None = None) -> "Summary":
        optimising = resumed is None and "BasicSweeper" not in HydraConfig.get().sweeper._target_
        if sweep is None:
            return run_job(config, folder, resumed, needs_score=optimising)
        return run_job(config, folder, resumed, needs_score=optimising, relayed_signal=sweep.signal)

    if sweep:
        config = sweep.with_share_of_threads(config)
        overrides.append(f"threads={config.threads}")
    if config.resume is None:
        return train(config, _new_folder(config))
    checkpoint = read_checkpoint(find_checkpoint(config.resume, LAST))
    if "optimizer_states" not in checkpoint.content:
        raise UserError(f"'{checkpoint.path}' holds only weights and cannot be resumed; start from it with init_from=")
    folder = RunFolder.around(checkpoint.path)
    if config.run_dir and Path(config.run_dir).expanduser().resolve() != folder.path.resolve():
        raise UserError(f"a resumed run continues in '{folder.path}'; leave run_dir out, or move the folder first")
    return train(resumed_config(checkpoint.config, config, overrides, deferred), folder, checkpoint)


@hydra.main(config_path=f"pkg://{CONFIG_MODULE}", config_name="config", version_base=HYDRA_VERSION)
def _job(composed: DictConfig) -> float | None:
    runtime, sweep = HydraConfig.get(), SpreadSweep.current()
    if sweep:
        if sweep.signal():
            return None
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # until the job can save, the sweep's file stands in for it
        load_plugins()
    if runtime.mode == RunMode.MULTIRUN:
        try:
            summary = _train(composed, sweep)
        except (UserError, RunFailure, OSError) as error:
            # Hydra runs the other jobs, and then raises only the first error again.
            print(f"Job {runtime.job.num} failed: {error}", file=sys.stderr)
            raise
    else:
        with reporting_errors(), hydra_errors():
            summary = _train(composed)
    with suppress(BrokenPipeError):
        _print_summary(summary)
    if summary.signal is not None and sweep is None:
        sys.exit(128 + summary.signal)  # also ends a sweep
    return summary.best_score


def _quote_path(argument: str, sweeping: bool) -> str:
    """Hydra's grammar rejects many plain paths, such as `~/runs` or `runs (old)`, and reads `007` as 7."""
    typed, _, value = argument.partition("=")
    key = typed.lstrip("+")
    is_hydra_syntax = value == "null" or value[:1] in ("", "'", '"') or "${" in value or (sweeping and "," in value)
    is_hydra_syntax |= key == "opponent.players" and value.startswith("[")
    return f"{typed}={hydra_quoted(value)}" if key in _PATH_KEYS and not is_hydra_syntax else argument


def _print_summary(summary: "Summary") -> None:
    minutes, seconds = divmod(round(summary.seconds), 60)
    cause = f"Reached {' and '.join(summary.spent_budgets)}" if summary.spent_budgets else "Stopped and saved"
    print(
        f"{cause} after {summary.updates:,} updates, {summary.env_steps:,} env steps "
        f"and {summary.episodes:,} episodes, in {minutes} min {seconds} s."
    )
    if summary.best_score is not None:
        print(
            f"Best {summary.score_name.replace('_', ' ')}: {summary.best_score:.3f}, at update {summary.best_update}."
        )
    doubled = {
        "max_updates": 2 * summary.updates,
        "max_env_steps": 2 * summary.env_steps,
        "max_minutes": 2 * (minutes + 1),
    }
    more = "".join(f" {key}={doubled[key]}" for key in summary.spent_budgets)
    more += f" rollout.address={summary.ray_address}" if summary.ray_address else ""
    print(f"Evaluate: {program('eval')} {shlex.quote(str(summary.folder))}")
    print(
        f"Resume:   {program('train')} {shlex.quote(f'resume={hydra_quoted(str(summary.folder))}')}{more}", flush=True
    )


def run(arguments: list[str]) -> None:
    sweeping = "-m" in arguments or "--multirun" in arguments
    # Hydra accepts no flag between two overrides.
    overrides = [argument for argument in arguments if re.match(r"[+~]|\w[\w./@]*=", argument)]
    flags = [argument for argument in arguments if argument not in overrides]
    overrides = with_saved_keys(with_open_keys(overrides))
    sys.argv[1:] = [*(_quote_path(override, sweeping) for override in overrides), *flags]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # lets exceptions reach us
    with hydra_errors(), ending_on_signal():
        _job()
