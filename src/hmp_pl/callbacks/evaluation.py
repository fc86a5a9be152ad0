"""Scores the frontier at intervals."""

import time

from hmp_pl import streams
from hmp_pl.callbacks.base import Job, UpdateCallback
from hmp_pl.datamodules.collector import LEARNING_TEAM
from hmp_pl.datamodules.evaluation import Outcomes, play_episodes
from hmp_pl.datamodules.match import NetworkPlayer, Plan
from hmp_pl.envs.protocol import Env
from hmp_pl.league.lineups import FRONTIER, OPPONENT, LeagueCasting


class Evaluation(UpdateCallback):
    """Plays in worlds of its own, on seeds that training never uses, and with no league teammates."""

    def __init__(self, job: Job, env: Env) -> None:
        super().__init__(job)
        self._env = env

    def after_update(self) -> None:
        job, settings = self.job, self.job.config.evaluation
        if not job.just_passed(settings.every_env_steps):
            return
        started = time.perf_counter()
        greedy = self._play(settings.episodes, greedy=True)
        job.row[f"eval/{job.headline}"] = float(greedy.score[:, LEARNING_TEAM].mean())
        job.row["eval/return"] = float(greedy.returns[:, LEARNING_TEAM].mean())
        job.row["eval/episode_length"] = float(greedy.length.mean())
        if settings.sampled_episodes:
            sampled = self._play(settings.sampled_episodes, greedy=False)
            job.row[f"eval/sampled_{job.headline}"] = float(sampled.score[:, LEARNING_TEAM].mean())
        job.row["time/eval_s"] = time.perf_counter() - started

    def _play(self, episodes: int, *, greedy: bool) -> Outcomes:
        job = self.job
        players = {FRONTIER: NetworkPlayer(job.module.policy.actor, greedy), OPPONENT: job.data.plan.players[OPPONENT]}
        casting = LeagueCasting((), job.config.league, [team.num_types for team in self._env.spec.teams])
        seed = streams.derive_seed(job.config.seed, "evaluation", job.data.progress.update)
        return play_episodes(self._env, Plan(players, casting, device=job.module.device), seed=seed, episodes=episodes)
