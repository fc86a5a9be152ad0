"""Settings that change over the horizon."""

from dataclasses import replace

from hmp_pl.callbacks.base import UpdateCallback
from hmp_pl.datamodules.resonance import scheduled_resonance


class Annealing(UpdateCallback):
    """Lowers the learning rate and the entropy weight in a straight line, then holds them."""

    def before_update(self) -> None:
        job, algo = self.job, self.job.config.algo
        done = min(1.0, job.data.progress.env_steps / job.config.horizon_env_steps)
        learning_rate = algo.learning_rate * (1 - done * (1 - algo.final_learning_rate_share))
        for group in job.module.trainer.optimizers[0].param_groups:
            group["lr"] = learning_rate
        job.module.entropy_weight = algo.entropy * (1 - done * (1 - algo.final_entropy_share))
        job.row |= {"schedule/learning_rate": learning_rate, "schedule/entropy": job.module.entropy_weight}


class ResonanceSchedule(UpdateCallback):
    def before_update(self) -> None:
        config, data = self.job.config, self.job.data
        resonance = scheduled_resonance(config.algo.resonance, data.progress.env_steps, config.env_steps_per_update)
        data.plan = replace(data.plan, resonance=resonance)
        self.job.row["resonance/eta"] = resonance.eta if resonance else 0.0

    def after_update(self) -> None:
        self.job.row["resonance/share"] = float(self.job.data.latest.segment.resonant.mean())
