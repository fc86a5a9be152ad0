"""An algorithm of your own: REINFORCE (Williams, 1992), with a running mean of the return as its baseline.

HMP_PL_PLUGINS=examples/reinforce.py hmp-pl train algo=reinforce algo.baseline_rate=0.2
"""

import torch

from hmp_pl.api import AlgoSettings, Learner, Tunable, register_algorithm


class Reinforce(Learner):
    class Settings(AlgoSettings):
        learning_rate: Tunable[float] = 2e-3  # every algorithm has this key; here it gets another default
        gamma: float = 0.95
        entropy: Tunable[float] = 0.01  # tune.yaml may change a Tunable while the job runs
        baseline_rate: float = 0.1
        minibatches: int = 4

    def __init__(self, spec, settings, model):
        super().__init__(spec, settings, model)  # builds self.policy, the network that model= names
        self.register_buffer("baseline", torch.tensor(0.0))  # a buffer, so that checkpoints hold it

    def take_in(self, rollout):
        """Every field of the rollout is [time, env, agent]."""
        returns, following = torch.zeros_like(rollout.reward), self.baseline
        for step in reversed(range(len(returns))):
            # Where the rollout or a time limit cuts a return short, the baseline stands in for the rest.
            following = torch.where(rollout.truncated[step], self.baseline, following) * ~rollout.terminated[step]
            returns[step] = following = rollout.reward[step] + self.settings.gamma * following
        self.batch = rollout.batch(
            advantage=returns - self.baseline, returns=returns, sequence_steps=self.policy.sequence_steps
        )
        self.baseline.lerp_(returns.mean(), self.settings.baseline_rate)
        self.note("train/baseline", self.baseline)

    def minibatches(self, rng):
        yield from self.batch.shuffled(self.settings.minibatches, rng)

    def losses(self, batch):
        """The terms are added up. `batch.learning` leaves out the dead, and those that a league member played."""
        logits, _, _ = self.policy.assess(batch)
        log_prob, entropy = self.log_prob_and_entropy(logits, batch)
        count = max(len(log_prob), 1)
        return {
            "policy": -(log_prob * batch.advantage[batch.learning]).sum() / count,
            "entropy_bonus": -self.settings.entropy * entropy.sum() / count,
        }


register_algorithm("reinforce", Reinforce)
