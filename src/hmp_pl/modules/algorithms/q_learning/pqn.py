"""PQN (Gallici et al., 2025): Q(lambda) on fresh rollouts, with no replay buffer and no target network."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hmp_pl.modules.algorithms.ppo.advantages import generalised_advantages
from hmp_pl.modules.algorithms.q_learning.settings import PQNSettings
from hmp_pl.modules.algorithms.q_learning.values import ValueLearner, assess
from hmp_pl.tensors.records import Batch, Rollout
from hmp_pl.tensors.shapes import masked_mean


class PQN(ValueLearner):
    Settings = PQNSettings

    settings: PQNSettings
    batch: Batch  # of this update

    def _mixed(self, values: Tensor) -> Tensor:
        """With VDN, every agent stands for the team."""
        return values.sum(dim=-1, keepdim=True) if self.settings.mixer else values

    @torch.no_grad()
    def take_in(self, rollout: Rollout) -> None:
        if self.settings.scale_rewards:
            self.reward_scale.take_in(rollout.reward, rollout.valued)
        with self.precision():
            value, next_value = rollout.values(self.value)
        reward, terminated, truncated = rollout.reward, rollout.terminated, rollout.truncated
        present = rollout.observation.alive[:-1] | rollout.return_outlives_agent
        goes_on = (rollout.next_alive | rollout.return_outlives_agent) & ~terminated
        value, next_value = self._mixed(value * present), self._mixed(next_value * goes_on)
        if self.settings.mixer:  # the team is one agent, which lives until the last of it has ended
            reward = reward.mean(dim=2, keepdim=True)
            terminated, truncated = (terminated | ~present).all(2, keepdim=True), truncated.any(2, keepdim=True)
        # Peng's Q(lambda) is the lambda-return of the greedy values.
        advantage = generalised_advantages(
            reward=reward,
            value=value,
            next_value=next_value,
            discount=self.live.gamma,
            terminated=terminated,
            truncated=truncated,
            gae_lambda=self.live.td_lambda,
        )
        returns = ((advantage + value) / self.reward_scale()).expand_as(present)
        # Whoever acts has an action to value, also beside a league's members. `advantage` marks the agents that count.
        counted = rollout.valued & (rollout.learning | ~rollout.observation.to_act[:-1])
        acted = replace(rollout, learning=rollout.observation.to_act[:-1])
        self.batch = acted.batch(advantage=counted, returns=returns, sequence_steps=self.policy.sequence_steps)

    def minibatches(self, rng: np.random.Generator) -> Iterator[Batch]:
        for _ in range(self.settings.passes):
            yield from self.batch.shuffled(self.settings.minibatches, rng)

    def losses(self, minibatch: Batch) -> dict[str, Tensor]:
        batch = self.for_policy(minibatch)
        action_values, idle_values = assess(self.policy, batch)
        taken = batch.by_agent(action_values.gather(1, batch.of_learning(batch.actions))[:, 0])
        value, counted = self._mixed(torch.where(batch.learning, taken, idle_values)), batch.advantage
        self.note("train/action_value", masked_mean(value.expand_as(counted), counted) * self.reward_scale())
        return {"td": 0.5 * masked_mean((value - batch.returns).square(), counted)}

    def after_update(self) -> None:
        del self.batch  # so that the next collect can use its memory
