"""Settings that change over the horizon."""

from hmp_pl import ranks
from hmp_pl.callbacks.base import UpdateCallback
from hmp_pl.datamodules.resonance import scheduled_resonance


class Annealing(UpdateCallback):
    """Lowers the learning rate and the entropy weight in a straight line, then holds them."""

    def before_update(self) -> None:
        job = self.job
        done = min(1.0, job.data.progress.env_steps / job.config.horizon_env_steps)
        for learner, optimizer in zip(job.learners, job.module.trainer.optimizers, strict=True):
            algo = learner.settings
            learning_rate = algo.learning_rate * (1 - done * (1 - algo.final_learning_rate_share))
            for group in optimizer.param_groups:
                group["lr"] = learning_rate
            learner.entropy_weight = algo.entropy * (1 - done * (1 - algo.final_entropy_share))
            learner.policy.before_update(done, optimizer)
            job.note(learner, {"schedule/learning_rate": learning_rate, "schedule/entropy": learner.entropy_weight})


class ResonanceSchedule(UpdateCallback):
    def before_update(self) -> None:
        job, data = self.job, self.job.data
        for learner in job.learners:
            settings = learner.settings.resonance
            resonance = scheduled_resonance(settings, data.progress.env_steps, job.config.env_steps_per_update)
            data.plan = data.plan.with_team(learner.team, resonance=resonance)
            job.note(learner, {"resonance/eta": resonance.eta if resonance else 0.0})

    def after_update(self) -> None:
        for learner in self.job.learners:
            share = ranks.mean(float(self.job.data.latest[learner.team].segment.resonant.mean()))
            self.job.note(learner, {"resonance/share": share})
