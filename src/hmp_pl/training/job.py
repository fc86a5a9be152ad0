"""Runs a job in its folder."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path

import torch
from pytorch_lightning import Callback
from pytorch_lightning.loggers import Logger
from pytorch_lightning.loggers.logger import DummyLogger

from hmp_pl.callbacks.stopping import CLOSING_KEY, spent_budgets
from hmp_pl.config import Config
from hmp_pl.cpu import fast_paths
from hmp_pl.envs.catalogue import check_env
from hmp_pl.errors import RunFailure, UserError
from hmp_pl.runs import trust
from hmp_pl.runs.checkpoint import BEST, LAST, Checkpoint, checkpoint_bytes, keep_ending, make_newest, read_untrusted
from hmp_pl.runs.folder import FolderLost, RunFolder
from hmp_pl.runs.metrics import read_rows
from hmp_pl.schema.plugins import VARIABLE
from hmp_pl.system.extras import require_extra
from hmp_pl.system.machine import available_cores
from hmp_pl.training.assembly import describe_teams
from hmp_pl.training.ddp import RankArgs, in_group, leading_ranks
from hmp_pl.training.rank import Rank, assembled
from hmp_pl.training.rehearsal import rehearse
from hmp_pl.training.summary import Summary
from hmp_pl.training.tracking import choose_mode, new_run_id, tracking, with_destination
from hmp_pl.training.trainer import check_devices, configured_loggers, fit, require_kind


def follow(args: RankArgs, config: Config) -> None:
    """Be one of a DDP job's further ranks, which write nothing."""
    folder, resumed = RunFolder(Path(args.folder)), read_untrusted(Path(args.resumed)) if args.resumed else None
    with (
        # The first rank is assembled before there is a group, so an exchange during assembly would wait for ever.
        assembled(config, folder, resumed, run_id="", threads=args.threads, rank=args.rank) as rank,
        in_group(args, config),
        rank.stopping.catching_signals(),
    ):
        fit(rank.job, rank.callbacks, [DummyLogger()], resumed)


def run_job(
    config: Config,
    folder: RunFolder,
    resumed: Checkpoint | None = None,
    *,
    callbacks: Sequence[Callback] = (),
    loggers: Sequence[Logger] = (),
    restart: bool = False,
    run_id: str | None = None,
    relayed_signal: Callable[[], int | None] = lambda: None,
    owns_process: bool = True,
) -> Summary:
    """Train in `folder`. All that can be refused is refused before the folder is touched.

    `restart` is for a command that is being repeated: a new run may follow one that left no checkpoint, and one that a
    callback has ended stays so.
    """
    check_devices(config.trainer)
    check_env(config.env)
    if config.rollout.name == "ray":
        require_extra("ray", "rollout=ray")
    if callbacks and config.trainer.devices > 1:
        raise UserError("every DDP rank needs its own callbacks, so name them in the config instead, with callbacks=")
    if config.trainer.devices > 1 and config.learner(config.side).has_plugin and not os.environ.get(VARIABLE):
        raise UserError(f"every DDP rank must register your algorithm or model, so name its file in {VARIABLE}")
    callbacks = [require_kind(callback, Callback, "one of the callbacks") for callback in callbacks]
    loggers = [*configured_loggers(config, folder.path), *(require_kind(one, Logger, "a logger") for one in loggers)]
    if resumed is None:
        folder.require_unused(restart=restart)
    threads = max(1, (config.threads or available_cores()) // config.trainer.devices)
    run_id = resumed.run_id if resumed else run_id or new_run_id()

    with ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng(devices=[]))
        fast_paths.forget()
        rank = stack.enter_context(
            assembled(
                config,
                folder,
                resumed,
                run_id=run_id,
                threads=threads,
                callbacks=callbacks,
                relayed_signal=relayed_signal,
                owns_process=owns_process,
            )
        )
        job = rank.job
        if resumed and spent_budgets(job):
            print(f"Nothing to do: raise {' and '.join(spent_budgets(job))} to train on.", file=sys.stderr)
            _evaluate_if_unscored(rank, resumed)
            return Summary.of(rank)
        if resumed and restart and CLOSING_KEY in resumed.content["callbacks"]:
            print(f"Nothing to do: a callback has ended this run. resume={folder.path} trains on.", file=sys.stderr)
            return Summary.of(rank)
        rehearse(config, folder, len(job.data.env.spec.teams), is_resumed=resumed is not None)
        if (wandb_mode := choose_mode(config)) != "disabled":
            job.reconfigure(config := with_destination(config))
        stack.enter_context(folder.claim())
        stack.enter_context(rank.stopping.catching_signals())
        _prepare_folder(folder, resumed, restart=restart)
        if resumed:
            _log_changes(folder, resumed, config)
        print(*describe_teams(job), sep="\n", file=sys.stderr)
        if layout := job.data.saved_layout:
            print(f"The episodes under way start again: they were saved by {layout}.", file=sys.stderr)
        trust.remember(run_id, config)
        folder.record_launch(config, run_id)
        with tracking(config, wandb_mode, folder.path, run_id) as wandb:
            job.wandb_run = wandb and wandb.experiment
            _lead(rank, [*([wandb] if wandb else []), *loggers], resumed, threads)
        return Summary.of(rank)


def _prepare_folder(folder: RunFolder, resumed: Checkpoint | None, *, restart: bool) -> None:
    if resumed is None:
        folder.require_unused(restart=restart)  # again, now that no other job can slip in
    goes_back = resumed.path.name != LAST if resumed else folder.metrics.exists()
    if goes_back:
        print(f"The files that this launch replaces are kept in {folder.keep_superseded()}", file=sys.stderr)
    if resumed and goes_back:
        make_newest(folder, resumed)
    folder.rewind(resumed.update if resumed else -1)
    print(f"{'Resuming' if resumed else 'Training in'} {folder.path}", file=sys.stderr)


def _log_changes(folder: RunFolder, resumed: Checkpoint, config: Config) -> None:
    """A resume that changes a tunable key leaves the same trace as tune.yaml does."""
    values = config.by_key()
    tuned = resumed.config.with_values({key: values[key] for key in config.tunable_keys()})
    if described := folder.log_changes(resumed.config, tuned, update=resumed.update, env_steps=resumed.env_steps):
        print(f"From update {resumed.update + 1}: {described}", file=sys.stderr)


def _evaluate_if_unscored(rank: Rank, resumed: Checkpoint) -> None:
    """For a run that a signal stopped, and whose budget was then lowered to where it stands."""
    job, folder = rank.job, rank.job.folder
    rows = read_rows(folder.metrics) if folder.metrics.exists() and resumed.path.name == LAST else []
    if not rows or rows[-1]["update"] != resumed.update or f"eval/{job.headline}" in rows[-1]:
        return
    with folder.claim():
        rank.closing.evaluate()
        if job.failure:
            raise job.failure
        if rank.checkpoints.claims_best():
            keep_ending(folder, resumed)
            resumed.content["callbacks"][rank.checkpoints.state_key] = rank.checkpoints.state_dict()
            for name in (BEST, LAST):
                folder.write(folder.checkpoints / name, checkpoint_bytes(resumed.content))
        folder.write_rows(folder.metrics, [*rows[:-1], rows[-1] | job.row])


def _lead(rank: Rank, loggers: list[Logger], resumed: Checkpoint | None, threads: int) -> None:
    job, config, folder = rank.job, rank.job.config, rank.job.folder
    # The other ranks join the cluster that we may have started.
    theirs = config.with_values({"rollout.address": rank.cluster_address}) if rank.cluster_address else config
    last = folder.checkpoints / LAST
    args = RankArgs(theirs.model_dump(mode="json"), str(folder.path), str(last) if resumed else None, threads)
    try:
        if resumed and resumed.path.name == LAST:  # going back to another has put all the files in superseded/
            copies = " and ".join(map(str, keep_ending(folder, resumed)))
            print(f"What the run had ended with is kept as {copies}", file=sys.stderr)
        with leading_ranks(args, config) if config.trainer.devices > 1 else nullcontext():
            fit(job, rank.callbacks, loggers, resumed)
        if job.failure:
            raise job.failure
    except FolderLost:
        raise
    except (RunFailure, OSError) as error:
        kept = f"The last good checkpoint is {last}" if last.exists() else "No checkpoint had been saved"
        raise RunFailure(f"training stopped at update {job.data.progress.update}: {error}\n{kept}") from error
    if folder.is_displaced:
        raise FolderLost(
            f"'{folder.path}' was moved while this job was training in it. The job saved update "
            f"{job.data.progress.update} in the moved folder and stopped; continue with resume= and its new name"
        )
