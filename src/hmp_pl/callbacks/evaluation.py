"""Scores each frontier at intervals."""

import time
from collections.abc import Sequence

from torch import nn

from hmp_pl import streams
from hmp_pl.callbacks.base import Job, UpdateCallback
from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.evaluation.catalogue import scoring_of
from hmp_pl.inference.nash_conv import ExactGame
from hmp_pl.modules.learner import Learner


class Evaluation(UpdateCallback):
    """Plays on seeds that training never uses."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._exact = ExactGame(job.config.env, "evaluation.nash_conv") if job.config.evaluation.nash_conv else None
        for learner in job.learners:
            if self._exact:
                self._exact.require_plain(learner.scored_actor, learner.spec)

    def _actor_of(self, seat: int) -> tuple[nn.Module, TeamSpec]:
        """The main learner takes each seat that has no learner of its own, as it does for a saved run."""
        learner = next((one for one in self.job.learners if one.team == seat), self.job.main)
        return learner.scored_actor, learner.spec

    def after_update(self) -> None:
        job = self.job
        if job.evaluation_is_due or job.is_closing:
            started = time.perf_counter()
            for learners in evaluated_together(job):
                job.note(learners[0], self._scores(learners))
            if self._exact:
                job.row["eval/nash_conv"] = self._exact.nash_conv(self._actor_of, sample=True)
            job.row["time/eval_s"] = time.perf_counter() - started

    def _scores(self, learners: Sequence[Learner]) -> dict[str, float]:
        config, headline = self.job.config, self.job.headline
        scores = self._play(learners, config.evaluation.episodes, greedy=True)
        if config.sampled_episodes:
            sampled = self._play(learners, config.sampled_episodes, greedy=False)
            scores[f"eval/sampled_{headline}"] = sampled[f"eval/{headline}"]
        if config.is_exploiter:  # either way of playing shows that the target can be beaten
            scores[self.job.score_key] = max(scores[f"eval/{way}{headline}"] for way in ("", "sampled_"))
        return scores

    def _play(self, learners: Sequence[Learner], episodes: int, *, greedy: bool) -> dict[str, float]:
        job, task, teams = self.job, self.job.config.env, [learner.team for learner in learners]
        plan, match = plan_with_frontiers(job, learners, greedy=greedy), job.evaluation_match(greedy=greedy)
        seed = streams.derive_seed(job.config.seed, "evaluation", job.data.progress.update)
        return scoring_of(task).metrics(task, match, plan, teams, episodes=episodes, seed=seed)


def evaluated_together(job: Job) -> list[list[Learner]]:
    """Each learner meets the yardstick alone, except in worlds that never end. The main learner comes first."""
    return [job.learners] if job.data.env.spec.endless else [[learner] for learner in job.learners]


def plan_with_frontiers(job: Job, learners: Sequence[Learner], *, greedy: bool) -> Plan:
    """The yardstick plays the other teams."""
    plan = job.frontier_plan(learners[0], greedy=greedy)
    for other in learners[1:]:
        plan = plan.with_team(other.team, **vars(job.frontier_plan(other, greedy=greedy).teams[other.team]))
    return plan
