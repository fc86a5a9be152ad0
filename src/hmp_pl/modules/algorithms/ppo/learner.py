"""PPO: from a rollout to advantages, and from a minibatch to the terms of its loss."""

import math
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.algorithms.ppo import advantages, losses
from hmp_pl.modules.algorithms.ppo.resonance import ResonanceSchedule
from hmp_pl.modules.algorithms.ppo.settings import PPOSettings
from hmp_pl.modules.learner import Learner
from hmp_pl.tensors import ranks
from hmp_pl.tensors.records import Batch, Context, Rollout
from hmp_pl.tensors.shortcuts import count, flat_indices, times, where_true


class PPO(Learner):
    Settings = PPOSettings
    on_policy = True

    settings: PPOSettings
    batch: Batch  # of this update

    @classmethod
    def check(cls, spec: TeamSpec, settings: PPOSettings) -> None:
        if spec.ranges and settings.resonance.enabled:
            raise UserError(
                "resonance moves probability between discrete actions, and here actions are continuous; "
                "set algo.resonance.enabled=false"
            )

    @property
    def entropy_weight(self) -> float:
        return self.settings.entropy * (1 - self.horizon_share * (1 - self.settings.final_entropy_share))

    @property
    def _chunk_env_steps(self) -> int:
        return max(1, self.settings.chunk_agent_steps // self.spec.num_agents)

    def chunk_size(self, batch: Batch) -> int:
        return batch.sequence_steps * max(1, self._chunk_env_steps // batch.sequence_steps)

    def configure_callbacks(self) -> list[Any]:
        return [ResonanceSchedule(self)]

    def value(self, observation: Observation[Tensor], context: Context) -> Tensor:
        return self.policy.value(observation, context)

    @torch.no_grad()
    def take_in(self, rollout: Rollout) -> None:
        settings = self.settings
        value, next_value = rollout.values(self.value, self._chunk_env_steps)
        advantage = advantages.generalised_advantages(
            reward=rollout.reward - settings.step_cost,
            value=value,
            next_value=next_value,
            discount=advantages.discounts(
                rollout.next_alive, gamma=settings.gamma, forward_gamma=settings.forward_gamma
            ),
            terminated=rollout.terminated,
            truncated=rollout.truncated,
            gae_lambda=settings.gae_lambda,
        )
        returns = advantage + value
        scaled = advantages.standardise(self.credit(advantage, rollout), rollout.learning)
        if settings.type_priority:
            agent_types = torch.tensor(self.spec.agent_types, device=self.device)
            scaled *= advantages.type_weights(rollout.learning, agent_types, settings.type_priority)
        self.batch = rollout.batch(
            advantage=scaled, returns=returns, value=value, sequence_steps=self.policy.sequence_steps
        )
        self._passes = 0
        self.note("train/explained_variance", _explained_variance(advantage, returns, rollout.valued))
        self.note("schedule/entropy", self.entropy_weight)
        self.note("resonance/share", count(rollout.resonant) / rollout.resonant.numel())

    def credit(self, advantage: Tensor, rollout: Rollout) -> Tensor:
        """The advantage [time, env, agent] that each agent's action is judged by."""
        return advantage

    def minibatches(self, rng: np.random.Generator) -> Iterator[Batch]:
        return self.passes_over(self.batch, rng)

    def passes_over(self, batch: Batch, rng: np.random.Generator) -> Iterator[Batch]:
        for _ in range(self.settings.passes):
            valid_fractions = []
            for minibatch in batch.shuffled(self.settings.minibatches, rng):
                yield minibatch
                valid_fractions.append(self.last_step.get("loss/valid_fraction", 1.0))
            self._passes += 1
            if ranks.mean(fmean(valid_fractions)) < self.settings.min_valid_fraction:
                return

    def chunks(self, minibatch: Batch) -> Iterator[tuple[Batch, float]]:
        """They leave the gradient as it is, and so does sharing a minibatch out among ranks."""
        counts = count(minibatch.learning), count(minibatch.valued)
        num_learning, num_valued = ranks.divisors(*counts)
        size = self.chunk_size(minibatch)
        for start in range(0, len(minibatch), size):
            chunk = minibatch
            if size < len(minibatch):
                chunk = minibatch.select(slice(start, start + size))
                counts = count(chunk.learning), count(chunk.valued)
            share, learning, valued = len(chunk) / len(minibatch), counts[0] / num_learning, counts[1] / num_valued
            yield replace(chunk, learning_weight=learning / share, valued_weight=valued / share), share

    def losses(self, minibatch: Batch) -> dict[str, Tensor]:
        logits, value, extra_loss = self.policy.assess(minibatch)
        terms = self.actor_losses(logits, minibatch) | {"value": self.critic_loss(value, minibatch)}
        return terms if extra_loss is None else terms | {"extra": minibatch.valued_weight * extra_loss}

    def actor_losses(self, logits: Tensor, batch: Batch) -> dict[str, Tensor]:
        log_prob, entropy = self.log_prob_and_entropy(logits, batch)
        log_ratio = log_prob - batch.of_learning(batch.log_prob)
        policy_loss, valid_fraction = losses.dual_clip_loss(
            log_ratio, batch.of_learning(batch.advantage), clip=self.settings.clip, dual_clip=self.settings.dual_clip
        )
        drift, weight = log_ratio.detach(), batch.learning_weight
        self.note("loss/valid_fraction", times(weight, valid_fraction))
        self.note("loss/kl", times(weight, losses.mean(drift.expm1() - drift)))
        return {"policy": times(weight, policy_loss), "entropy": times(weight, losses.mean(entropy))}

    def critic_loss(self, value: Tensor, batch: Batch) -> Tensor:
        settings, scale = self.settings, self.policy.return_scale()
        valued = None if count(batch.valued) == batch.valued.numel() else flat_indices(batch.valued)

        def scaled(values: Tensor) -> Tensor:
            values = values if valued is None else values.flatten().index_select(0, valued)
            return values if isinstance(scale, float) and scale == 1 else values / scale

        loss = losses.value_loss(
            scaled(value),
            scaled(batch.returns),
            old_value=scaled(batch.value) if settings.value_clip and batch.value is not None else None,
            clip=settings.value_clip,
            huber_delta=settings.huber_delta,
        )
        return times(batch.valued_weight, loss)

    def total_loss(self, terms: dict[str, Tensor]) -> Tensor:
        """Any further term, a model's or a subclass's, is added as it is."""
        further, absent = dict(terms), torch.zeros(())
        own = (further.pop(name, absent) for name in ("policy", "entropy", "value"))
        loss = losses.total_loss(*own, entropy_weight=self.entropy_weight, value_weight=self.settings.value_weight)
        return sum(further.values(), loss)

    def after_update(self) -> None:
        self.policy.take_in_returns(self.batch.returns, self.batch.valued)
        self.note("train/passes", self._passes)
        del self.batch  # so that the next collect can use its memory


def _explained_variance(advantage: Tensor, returns: Tensor, valued: Tensor) -> float:
    advantage, returns = where_true(advantage, valued), where_true(returns, valued)
    if not len(returns):  # the team's agents may all join later, or have left
        return math.nan
    return 1 - float(advantage.var(correction=0) / (returns.var(correction=0) + 1e-8))
