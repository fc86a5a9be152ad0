"""`hmp-pl train`: Hydra's command line around one job, or a sweep of them."""

import argparse
import itertools
import math
import os
import re
import signal
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, open_dict, read_write

from hmp_pl.commands.composition import (
    CONFIG_MODULE,
    HYDRA_VERSION,
    compose_with_choices,
    hydra_errors,
    own_hydra,
)
from hmp_pl.commands.labels import refuse_merged_options
from hmp_pl.commands.launching import for_hydra, launch
from hmp_pl.commands.main import reporting_errors
from hmp_pl.commands.plugin_presets import extend_preset, offer_plugin_algorithms, plugin_algorithms
from hmp_pl.commands.resolvers import UNNAMED_SWEEP
from hmp_pl.commands.resuming import AUTO, checked_for_job
from hmp_pl.commands.shell import search_path
from hmp_pl.commands.summary import print_summary
from hmp_pl.commands.sweeping import SpreadSweep, ending_on_signal, jobs_at_once, requeue_if_asked
from hmp_pl.config import Config
from hmp_pl.envs.scripted import script_names
from hmp_pl.errors import RunFailure, UserError, naming_memory_errors
from hmp_pl.league.settings import PoolSettings
from hmp_pl.runs.folder import RunFolder
from hmp_pl.runs.names import locate, split_player
from hmp_pl.schema.plugins import launch_folder, load_plugins
from hmp_pl.schema.presets import preset_values
from hmp_pl.system.extras import require_extra

if TYPE_CHECKING:
    from hmp_pl.training.summary import Summary

_MOST_JOBS_CHECKED = 64


class CheckSweep(Callback):
    """Refuses a sweep before its first job if the config of any of its first jobs is wrong."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        # Hydra turns a callback's exceptions into warnings, so this must exit.
        with reporting_errors(), hydra_errors():
            num_jobs = self._check(config)
        if count := jobs_at_once(config.hydra, num_jobs):
            on_cluster = config.hydra.launcher._target_.endswith("SlurmLauncher")
            SpreadSweep.begin(count, Path(config.hydra.sweep.dir), on_cluster=on_cluster)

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
            refuse_merged_options(overrides)
            with hydra_errors(overrides):
                composed, options = compose_with_choices(config_name, [*_search_path(config.hydra), *overrides])
            job, _ = checked_for_job(composed, config_name, overrides, options)
            _fit_search_space(config.hydra.sweeper, job.algo.by_key())
            if job.rollout.name == "ray":
                require_extra("ray", "rollout=ray")
            if job.resume == AUTO and config.hydra.sweep.dir == UNNAMED_SWEEP:
                raise UserError("resume=auto needs run_dir=, the folder in which to start the sweep or find it")
            for source in () if job.resume == AUTO else (job.resume, job.init_from):
                if source and not locate(source).exists():
                    raise UserError(f"'{source}' does not exist; give a run folder or a .ckpt file")
            if not job.resume:
                for name in job.opponent.players if isinstance(job.opponent, PoolSettings) else ():
                    if name not in script_names():
                        split_player(name)
                RunFolder(Path(config.hydra.sweep.dir) / "0").require_unused()
        return math.prod(map(len, choices))


def _search_path(runtime: Any) -> list[str]:
    return [override for override in runtime.overrides.hydra if "hydra.searchpath=" in override]


def _fit_search_space(sweeper: DictConfig, algo_keys: Collection[str]) -> None:
    """`sweep=optuna` lists keys of several algorithms, and a study searches those that its own has."""
    if not (space := sweeper.get("params")):
        return
    with read_write(space), open_dict(space):
        for key, values in preset_values("sweep", "optuna")["hydra"]["sweeper"]["params"].items():
            if space.get(key) == values and key.removeprefix("algo.") not in algo_keys:
                del space[key]


def _hydras_folder(config: Config) -> Path | None:
    """That of a sweep's job, or one that the user named as `hydra.run.dir`."""
    runtime = HydraConfig.get()
    if runtime.mode != RunMode.MULTIRUN and (config.run_dir or runtime.run.dir == "."):
        return None
    folder = Path(runtime.runtime.output_dir)
    return folder.relative_to(Path.cwd()) if _stayed() and folder.is_relative_to(Path.cwd()) else folder


def _stayed() -> bool:
    return Path.cwd() == launch_folder()


def _as_typed(config: Config) -> Config:
    """Keeps relative paths pointing where they were typed, once `hydra.job.chdir=true` has left that folder."""

    def anchored(name: str) -> str:
        return str(launch_folder() / Path(name).expanduser())

    def found(name: str) -> str:  # any other name is a shipped player's, or an error's
        return anchored(name) if Path(anchored(re.sub(r"@\d+$", "", name))).exists() else name

    paths: dict[str, Any] = {
        "run_dir": config.run_dir and anchored(config.run_dir),
        "resume": config.resume if config.resume in (None, AUTO) else found(str(config.resume)),
        "init_from": config.init_from and found(config.init_from),
    }
    if isinstance(config.opponent, PoolSettings):
        paths["opponent.players"] = [one if one in script_names() else found(one) for one in config.opponent.players]
    return config.with_values(paths)


def _train(composed: DictConfig, sweep: SpreadSweep | None = None) -> "Summary":
    runtime = HydraConfig.get()
    overrides = list(runtime.overrides.task)
    config_name = str(runtime.job.config_name)
    if plugin_algorithms():  # Hydra has composed it without the preset that a plugin extends
        composed, _ = compose_with_choices(config_name, [*_search_path(runtime), *overrides])
    config, deferred = checked_for_job(composed, config_name, overrides, runtime.runtime.choices)
    config = config if _stayed() else _as_typed(config)
    options: dict[str, Any] = {}
    if sweep:
        config = sweep.with_share_of_threads(config)
        overrides.append(f"threads={config.threads}")
        options |= {"relayed_signal": sweep.signal, "run_id": sweep.run_id(runtime.job.num)}
    return launch(
        config, overrides, deferred, _hydras_folder(config), in_sweep=runtime.mode == RunMode.MULTIRUN, **options
    )


@hydra.main(config_path=f"pkg://{CONFIG_MODULE}", config_name="config", version_base=HYDRA_VERSION)
def _job(composed: DictConfig) -> float | None:
    runtime, sweep = HydraConfig.get(), SpreadSweep.current()
    if sweep:
        if sweep.signal():
            raise RunFailure("the sweep was stopped before this job began")
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # until the job can save, the sweep's file stands in for it
        load_plugins()
    if runtime.mode == RunMode.MULTIRUN:
        try:
            with naming_memory_errors(), hydra_errors():
                summary = _train(composed, sweep)
        except (UserError, RunFailure, OSError) as error:
            # Hydra runs the other jobs, and then raises only the first error again.
            print(f"Job {runtime.job.num} failed: {error}", file=sys.stderr)
            raise
    else:
        with reporting_errors(), hydra_errors():
            summary = _train(composed)
    with suppress(OSError):  # the terminal may be gone
        print_summary(summary)
    if summary.signal is None:
        return summary.best_score
    if sweep is None:
        sys.exit(128 + summary.signal)  # also ends a sweep
    requeue_if_asked(summary.caught_signals)
    # A launcher takes any result for a success.
    raise RunFailure(f"job {runtime.job.num} was stopped by {signal.Signals(summary.signal).name}, and has no score")


def _for_showing(overrides: list[str], flags: list[str]) -> list[str]:
    """With `--cfg` and its like, Hydra prints a config and starts no job, so a plugin's preset is settled first."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--cfg", "-c", "--help", "-h", "--info", "-i", dest="shows", nargs="?", const="yes")
    parser.add_argument("--config-dir", "-cd", type=Path, action="append", default=[])
    parser.add_argument("--config-name", "-cn", default="config")
    options, _ = parser.parse_known_args(flags)
    if not (options.shows and plugin_algorithms()):
        return overrides
    with own_hydra():
        return [*overrides, *extend_preset(options.config_name, [search_path(*options.config_dir), *overrides])]


def run(arguments: list[str]) -> None:
    sweeping = "-m" in arguments or "--multirun" in arguments
    # Hydra accepts no flag between two overrides.
    overrides = [argument for argument in arguments if re.match(r"[+~]|\w[\w./@]*=", argument)]
    flags = [argument for argument in arguments if argument not in overrides]
    overrides = for_hydra(overrides, sweeping=sweeping)
    offer_plugin_algorithms()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # lets exceptions reach us
    with hydra_errors(overrides), ending_on_signal():
        sys.argv[1:] = [*(overrides if sweeping else _for_showing(overrides, flags)), *flags]
        try:
            _job()
        except ValueError as error:
            if str(error) != "No trials are completed yet.":  # Optuna has no class for it
                raise
            raise RunFailure("no trial of the study finished, so it has no best one; each said why above") from None
