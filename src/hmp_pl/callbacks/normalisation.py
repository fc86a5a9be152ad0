"""Keeps a policy's input statistics up to date."""

from hmp_pl.callbacks.base import UpdateCallback


class Normalisation(UpdateCallback):
    """Merges afterwards, so that the passes see the same inputs as the collect did."""

    def after_update(self) -> None:
        for learner in self.job.learners:
            learner.policy.update_statistics(self.job.data.latest[learner.team].batch.observation)
