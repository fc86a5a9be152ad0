"""Scores the frontier at intervals."""

import time

from hmp_pl import streams
from hmp_pl.callbacks.base import Job, UpdateCallback
from hmp_pl.datamodules.collector import LEARNING_TEAM
from hmp_pl.datamodules.evaluation import Outcomes, play_episodes


class Evaluation(UpdateCallback):
    """Plays on seeds that training never uses."""

    def after_update(self) -> None:
        job, settings = self.job, self.job.config.evaluation
        if not job.just_passed(settings.every_env_steps):
            return
        started = time.perf_counter()
        greedy = play_frontier(job, settings.episodes, greedy=True)
        job.row[f"eval/{job.headline}"] = float(greedy.score[:, LEARNING_TEAM].mean())
        job.row["eval/return"] = float(greedy.returns[:, LEARNING_TEAM].mean())
        job.row["eval/episode_length"] = float(greedy.length.mean())
        if settings.sampled_episodes:
            sampled = play_frontier(job, settings.sampled_episodes, greedy=False)
            job.row[f"eval/sampled_{job.headline}"] = float(sampled.score[:, LEARNING_TEAM].mean())
        job.row["time/eval_s"] = time.perf_counter() - started


def play_frontier(job: Job, episodes: int, *, greedy: bool) -> Outcomes:
    seed = streams.derive_seed(job.config.seed, "evaluation", job.data.progress.update)
    return play_episodes(job.evaluation_env(), job.frontier_plan(greedy=greedy), seed=seed, episodes=episodes)
