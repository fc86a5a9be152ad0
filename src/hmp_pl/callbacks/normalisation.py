"""Keeps a policy's statistics of inputs and returns up to date."""

from hmp_pl.callbacks.base import UpdateCallback


class Normalisation(UpdateCallback):
    """Merges afterwards, so that the passes see the same inputs as the collect did."""

    def after_update(self) -> None:
        for learner in self.job.learners:
            batch = self.job.data.latest[learner.team].batch
            learner.policy.update_statistics(batch.observation)
            learner.policy.update_return_statistics(batch.returns[batch.valued])
