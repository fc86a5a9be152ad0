"""A loss term of your own: PPO, with a penalty on large logits.

HMP_PL_PLUGINS=examples/logit_penalty.py hmp-pl train algo=logit_penalty algo.penalty=0.01
"""

from hmp_pl.api import PPO, Tunable, register_algorithm


class LogitPenalty(PPO):
    class Settings(PPO.Settings):  # the other keys start from the values of algo=hete_league
        penalty: Tunable[float] = 1e-3

    def losses(self, batch):
        logits = self.policy.actor(batch.observation, batch.context, batch.learning)
        size = batch.learning_weight * logits.square().sum() / max(logits.numel(), 1)
        return super().losses(batch) | {"logit_penalty": self.settings.penalty * size}


register_algorithm("logit_penalty", LogitPenalty)
