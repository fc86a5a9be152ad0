"""What happens to every learner before and after an update."""

from collections.abc import Sequence

import torch
from torch.optim import Optimizer

from hmp_pl import streams
from hmp_pl.callbacks.base import Job, UpdateCallback
from hmp_pl.callbacks.roles import Role
from hmp_pl.modules.learner import Learner
from hmp_pl.tensors import ranks
from hmp_pl.tensors.records import Rollout


def prepare_update(learner: Learner, optimizers: Sequence[Optimizer], horizon_share: float) -> None:
    learner.horizon_share = min(1.0, horizon_share)
    learner.anneal(optimizers)
    averaged = [] if learner.average is None else list(learner.policy.actor.parameters())
    versions = [weights._version for weights in averaged]
    learner.policy.before_update(learner.horizon_share, optimizers[0])
    # Once a network has rewritten its weights, as a division tree does when it splits, the older ones no longer fit.
    if versions != [weights._version for weights in averaged]:
        learner.restart_average()
    learner.before_update()


def finish_update(learner: Learner, rollout: Rollout, *, has_plugin: bool) -> None:
    learner.update_statistics(rollout)
    learner.after_update()
    if learner.average is not None:
        learner.average.take_in(learner.policy.actor, learner.settings.averaged_share)
    if ranks.count() > 1 and has_plugin:
        # Our own statistics are merged over the ranks. A plugin's are not, and its copies must not drift.
        learner.load_state_dict(ranks.of_first({name: tensor.cpu() for name, tensor in learner.state_dict().items()}))


class LearnerUpkeep(UpdateCallback):
    def __init__(self, job: Job, roles: Sequence[Role]) -> None:
        super().__init__(job)
        self._clocks: list[Job | Role] = [*[job] * len(job.learners), *roles]

    def before_update(self) -> None:
        job, progress = self.job, self.job.data.progress
        job.module.start_row(progress.env_steps + job.config.env_steps_per_update)
        # So that a resume is exact also for a learner, a network or a callback that draws from torch's own generator.
        torch.manual_seed(streams.derive_seed(job.config.seed, "torch", ranks.own(), progress.update))
        for learner, clock in zip(job.module.learners, self._clocks, strict=True):
            prepare_update(learner, job.module.optimizers_of(learner), clock.horizon_share)

    def after_update(self) -> None:
        job = self.job
        for learner in job.module.learners:
            has_plugin = job.config.learner(learner.team).has_plugin
            finish_update(learner, job.data.rollouts[learner], has_plugin=has_plugin)
        for learner in job.module.learners:
            learner.notes.read()  # which stops the run at a loss that is not finite, before anything is saved
