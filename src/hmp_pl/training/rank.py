"""One process's part of a job: its worlds, its learners, and the callbacks in their order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import torch
from pytorch_lightning import Callback
from pytorch_lightning.utilities import rank_zero_only

from hmp_pl.callbacks.base import Job, UpdateCallback
from hmp_pl.callbacks.checkpoints import Checkpoints
from hmp_pl.callbacks.curriculum import CurriculumStage
from hmp_pl.callbacks.dashboard import Dashboard
from hmp_pl.callbacks.distribution import FirstRankEvaluation, RayTraffic
from hmp_pl.callbacks.league import TeammateLeague
from hmp_pl.callbacks.metrics import Metrics, MetricsFile
from hmp_pl.callbacks.monitors import Monitors
from hmp_pl.callbacks.pool import OpponentPool
from hmp_pl.callbacks.progress import ProgressDisplay
from hmp_pl.callbacks.schedules import LearnerUpkeep
from hmp_pl.callbacks.stopping import Closing, Stopping
from hmp_pl.callbacks.storage import FrozenActors, SavedBuffers
from hmp_pl.callbacks.tuning import LiveTuning
from hmp_pl.config import Config
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.envs.catalogue import sized_for_episodes
from hmp_pl.league.settings import PoolSettings
from hmp_pl.runs.checkpoint import BEST, Checkpoint, find_checkpoint, read_checkpoint, restoring
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training.assembly import build_job, copy_weights, draws_sides
from hmp_pl.training.devices import open_on
from hmp_pl.training.trainer import check_states, configured_callbacks
from hmp_pl.training.worlds import open_worlds


@dataclass(frozen=True)
class Rank:
    job: Job
    callbacks: list[Callback]
    closing: Closing
    stopping: Stopping
    checkpoints: Checkpoints
    cluster_address: str | None


@contextmanager
def assembled(
    config: Config,
    folder: RunFolder,
    resumed: Checkpoint | None,
    *,
    run_id: str,
    threads: int,
    rank: int = 0,
    callbacks: Sequence[Callback] = (),
    relayed_signal: Callable[[], int | None] = lambda: None,
    owns_process: bool = True,
) -> Iterator[Rank]:
    """Ready to fit. Nothing has been written yet."""
    # Lightning guesses it from variables such as SLURM_PROCID, and silences its loggers.
    rank_zero_only.rank = rank  # type: ignore[attr-defined]
    check_states(users := [*configured_callbacks(config), *callbacks])
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        worlds = stack.enter_context(open_worlds(config, folder.path, threads=threads, rank=rank))
        job = build_job(config, folder, worlds.env, worlds.workers, rank)

        def spare(episodes: int) -> Match:
            env = open_on(worlds.device, sized_for_episodes(config.env, episodes), threads=threads)
            stack.enter_context(closing(env))
            return Match.on(env, draws_sides=draws_sides(config, env.spec), part="evaluation")

        if rank == 0 and not worlds.env.spec.external_worlds:
            greedy, sampled = config.evaluation.episodes, config.sampled_episodes
            job.spare_match = match = spare(max(greedy, sampled))
            # A GPU would have to compile again for a smaller batch, and would play it no sooner.
            if 0 < sampled < match.worlds.num_envs and config.env.backend == "native" and not match.capture.is_on:
                job.sampled_match = spare(sampled)
        leagues = [TeammateLeague(job, learner) for learner in job.learners]
        opponents = OpponentPool(job, config.opponent) if isinstance(config.opponent, PoolSettings) else None
        roles = list(opponents.roles.values()) if opponents else []
        evaluation, buffers = FirstRankEvaluation(job), SavedBuffers(job)
        stopping, checkpoints = (
            Stopping(job, relayed_signal, owns_process=owns_process),
            Checkpoints(job, run_id, buffers),
        )
        in_order: list[Callback] = [
            LearnerUpkeep(job, roles),
            *(callback for learner in job.learners for callback in learner.configure_callbacks()),
            FrozenActors(job),
            buffers,
            evaluation,
            *leagues,
            *([CurriculumStage(job, curriculum)] if (curriculum := config.curriculum) else []),
            *roles,
            *([opponents] if opponents else []),
            *([RayTraffic(job, worlds.workers)] if worlds.workers else []),
            Metrics(job),
            LiveTuning(job),
            *users,
            Monitors(job, users),
            ending := Closing(job, evaluation),
            MetricsFile(job),
            stopping,
            *([ProgressDisplay(job)] if config.trainer.progress_bar and rank == 0 else []),
            *([Dashboard(job, leagues, opponents.pool if opponents else None, stopping)] if rank == 0 else []),
            checkpoints,
        ]
        if resumed:
            _restore(job, in_order, resumed)
        else:
            if config.init_from:
                copy_weights(job, read_checkpoint(find_checkpoint(config.init_from, BEST)))
            if opponents:
                opponents.fill()
        yield Rank(job, in_order, ending, stopping, checkpoints, worlds.cluster_address)


def _restore(job: Job, callbacks: list[Callback], checkpoint: Checkpoint) -> None:
    """Lightning does this again in `fit`. Doing it now finds a bad file or a spent budget before anything changes."""
    content = checkpoint.content
    with restoring(checkpoint.path):
        job.module.load_state_dict(content["state_dict"])
        for optimizer, state in zip(job.module.configure_optimizers(), content["optimizer_states"], strict=True):
            optimizer.load_state_dict(state)
        job.data.load_state_dict(content[type(job.data).__qualname__])
        for callback in callbacks:
            if isinstance(callback, UpdateCallback) and callback.state_dict():
                callback.load_state_dict(content["callbacks"][callback.state_key])
