"""Scores each frontier at intervals."""

import time

from hmp_pl import streams
from hmp_pl.callbacks.base import Job, UpdateCallback
from hmp_pl.datamodules.evaluation import Outcomes, play_episodes
from hmp_pl.modules.ppo import TeamLearner


class Evaluation(UpdateCallback):
    """Plays on seeds that training never uses."""

    def after_update(self) -> None:
        job = self.job
        if job.just_passed(job.config.evaluation.every_env_steps):
            started = time.perf_counter()
            for learner in job.learners:
                job.note(learner, self._scores(learner))
            job.row["time/eval_s"] = time.perf_counter() - started

    def _scores(self, learner: TeamLearner) -> dict[str, float]:
        job, settings = self.job, self.job.config.evaluation
        greedy = play_frontier(job, learner, settings.episodes, greedy=True)
        scores = {
            f"eval/{job.headline}": float(greedy.score[:, learner.team].mean()),
            "eval/return": float(greedy.returns[:, learner.team].mean()),
            "eval/episode_length": float(greedy.length.mean()),
        }
        if settings.sampled_episodes:
            sampled = play_frontier(job, learner, settings.sampled_episodes, greedy=False)
            scores[f"eval/sampled_{job.headline}"] = float(sampled.score[:, learner.team].mean())
        return scores


def play_frontier(job: Job, learner: TeamLearner, episodes: int, *, greedy: bool) -> Outcomes:
    seed = streams.derive_seed(job.config.seed, "evaluation", job.data.progress.update)
    return play_episodes(job.evaluation_env(), job.frontier_plan(learner, greedy=greedy), seed=seed, episodes=episodes)
