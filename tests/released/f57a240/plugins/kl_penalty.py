from hmp_pl.api import PPO, Tunable, register_algorithm


class KlPenalty(PPO):
    class Settings(PPO.Settings):
        kl_weight: Tunable[float] = 1.0

    def losses(self, batch):
        logits = self.policy.actor(batch.observation, batch.context, batch.learning)
        log_prob, _ = self.log_prob_and_entropy(logits, batch)
        log_ratio = log_prob - batch.log_prob[batch.learning]
        kl = (log_ratio.expm1() - log_ratio).sum() / max(len(log_ratio), 1)
        return super().losses(batch) | {"kl_penalty": self.settings.kl_weight * kl}


register_algorithm("kl_penalty", KlPenalty)
