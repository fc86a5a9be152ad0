"""Keeps a policy's statistics of inputs and returns up to date."""

from hmp_pl import ranks
from hmp_pl.callbacks.base import UpdateCallback
from hmp_pl.config.models import CustomModelSettings


class Normalisation(UpdateCallback):
    """Merges afterwards, so that the passes see the same inputs as the collect did."""

    def after_update(self) -> None:
        for learner in self.job.learners:
            batch = self.job.data.latest[learner.team].batch
            learner.policy.update_statistics(batch.observation)
            learner.policy.update_return_statistics(batch.returns[batch.valued])
            # Our own statistics are merged over the ranks. A plugin's are not, and its copies must not drift apart.
            if ranks.count() > 1 and isinstance(self.job.config.learner(learner.team).model, CustomModelSettings):
                state = {name: tensor.cpu() for name, tensor in learner.policy.state_dict().items()}
                learner.policy.load_state_dict(ranks.of_first(state))
