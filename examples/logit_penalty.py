"""A loss term of your own: PPO, with a penalty on large logits.

HMP_PL_PLUGINS=examples/logit_penalty.py hmp-pl train algo=logit_penalty algo.penalty=0.01
"""

from hmp_pl.api import PPO, Tunable, register_algorithm


class LogitPenalty(PPO):
    class Settings(PPO.Settings):  # the other keys start from the values of the run's own algorithm
        penalty: Tunable[float] = 1e-3

    def losses(self, batch):
        size = batch.mean(self.logits(batch).square().mean(dim=2))  # over the agents that learn
        return super().losses(batch) | {"logit_penalty": self.settings.penalty * size}


register_algorithm("logit_penalty", LogitPenalty)
