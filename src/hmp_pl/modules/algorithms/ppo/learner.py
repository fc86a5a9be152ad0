"""PPO: from a rollout to advantages, and from a minibatch to the terms of its loss."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from hmp_pl.config.models import ModelSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.algorithms.ppo import advantages, losses
from hmp_pl.modules.algorithms.ppo.resonance import ResonanceSchedule
from hmp_pl.modules.algorithms.ppo.settings import PPOSettings
from hmp_pl.modules.learner import Learner
from hmp_pl.modules.networks.separate import LocalCritic
from hmp_pl.tensors import ranks
from hmp_pl.tensors.compiling import compiled
from hmp_pl.tensors.distributions import NO_RESONANCE, has_own_distribution
from hmp_pl.tensors.records import Batch, Context, Rollout
from hmp_pl.tensors.shapes import are_fixed

_CHUNKS_WITHOUT_GRADIENT = 16  # that a GPU values at once, since nothing is kept for a backward pass


class PPO(Learner):
    Settings: ClassVar[type[PPOSettings]] = PPOSettings
    on_policy = True

    settings: PPOSettings
    batch: Batch  # of this update
    _agent_types: Tensor

    def __init__(self, spec: TeamSpec, settings: PPOSettings, model: ModelSettings) -> None:
        super().__init__(spec, settings, model)
        if settings.resonance.enabled and has_own_distribution(self.policy.actor):
            raise UserError(NO_RESONANCE)
        if isinstance(critic := getattr(self.policy, "critic", None), LocalCritic):
            critic.start_with_gain(settings.local_critic_gain)
        self.register_buffer("_agent_types", torch.tensor(spec.agent_types), persistent=False)

    @classmethod
    def check(cls, spec: TeamSpec, settings: PPOSettings) -> None:
        if spec.ranges and settings.resonance.enabled:
            raise UserError(
                "resonance moves probability between discrete actions, and here actions are continuous; "
                "set algo.resonance.enabled=false"
            )

    @property
    def entropy_weight(self) -> Tensor:
        return self.live.entropy * (1 - self.live.horizon_share * (1 - self.live.final_entropy_share))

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
        self.batch, self._passes = self.run_compiled(lambda: self._batch_of(rollout)), 0
        self.note("schedule/entropy", self.entropy_weight)
        self.note("resonance/share", rollout.resonant.float().mean())

    def _batch_of(self, rollout: Rollout) -> Batch:
        size = self._chunk_env_steps * (_CHUNKS_WITHOUT_GRADIENT if are_fixed(rollout.reward) else 1)
        value, next_value = rollout.values(self._values, size)
        # Without the final observations, since each set of steps that has any would be compiled anew.
        regular = replace(rollout, final_observations={})
        advantage, returns, explained = self._targets(regular, rollout.next_alive, value, next_value)
        self.note("train/explained_variance", explained)
        steps = self.policy.sequence_steps
        return rollout.batch(advantage=advantage, returns=returns, value=value, sequence_steps=steps)

    @compiled
    def _values(self, observation: Observation[Tensor], context: Context) -> Tensor:
        with self.precision():
            return self.value(observation, context).float()

    @compiled
    def _targets(self, rollout: Rollout, next_alive: Tensor, value: Tensor, next_value: Tensor) -> tuple[Tensor, ...]:
        """The scaled advantages, the returns, and the share of their variance that the critic explains."""
        settings, live = self.settings, self.live
        advantage = advantages.generalised_advantages(
            reward=rollout.reward - live.step_cost,
            value=value,
            next_value=next_value,
            discount=advantages.discounts(next_alive, gamma=live.gamma, forward_gamma=settings.forward_gamma),
            terminated=rollout.terminated,
            truncated=rollout.truncated,
            gae_lambda=live.gae_lambda,
        )
        returns = advantage + value
        scaled = advantages.standardise(self.credit(advantage, rollout), rollout.learning)
        if settings.type_priority:
            scaled = scaled * advantages.type_weights(rollout.learning, self._agent_types, settings.type_priority)
        return scaled, returns, advantages.explained_variance(advantage, returns, rollout.valued)

    def credit(self, advantage: Tensor, rollout: Rollout) -> Tensor:
        """The advantage [time, env, agent] that each agent's action is judged by."""
        return advantage

    def minibatches(self, rng: np.random.Generator) -> Iterator[Batch]:
        return self.passes_over(self.batch, rng)

    def passes_over(self, batch: Batch, rng: np.random.Generator) -> Iterator[Batch]:
        settings = self.settings
        for passes_left in reversed(range(settings.passes)):
            earlier = self.notes.count("loss/valid_fraction")
            yield from batch.shuffled(settings.minibatches, rng)
            self._passes += 1
            if passes_left and settings.min_valid_fraction:  # only then does the host wait
                valid_fractions = self.notes.all("loss/valid_fraction")[earlier:] or [1.0]
                if ranks.mean(fmean(valid_fractions)) < settings.min_valid_fraction:
                    return

    def chunks(self, minibatch: Batch) -> Iterator[tuple[Batch, float]]:
        """They leave the gradient as it is, and so does sharing a minibatch out among ranks."""
        size = self.chunk_size(minibatch)
        if size >= len(minibatch) and ranks.count() == 1:
            yield minibatch, 1.0
            return
        due = ranks.total(_counts(minibatch)).clamp(min=1) / ranks.count()
        for start in range(0, len(minibatch), size):
            chunk = minibatch.select(slice(start, start + size))
            share = len(chunk) / len(minibatch)
            learning, valued = _counts(chunk) / due / share
            yield replace(chunk, learning_weight=learning, valued_weight=valued), share

    def losses(self, minibatch: Batch) -> dict[str, Tensor]:
        batch = self.for_policy(minibatch)
        logits, value, extra_loss = self.policy.assess(batch)
        terms = self.actor_losses(*self.log_probs(batch, logits), batch) | {"value": self.critic_loss(value, batch)}
        return terms if extra_loss is None else terms | {"extra": batch.valued_weight * extra_loss}

    def actor_losses(self, log_prob: Tensor, entropy: Tensor, batch: Batch) -> dict[str, Tensor]:
        log_ratio, weight = log_prob - batch.log_prob, batch.learning_weight
        policy_loss, valid_fraction = losses.dual_clip_loss(
            log_ratio, batch.advantage, mask=batch.learning, clip=self.live.clip, dual_clip=self.settings.dual_clip
        )
        drift = log_ratio.detach()
        self.note("loss/valid_fraction", weight * valid_fraction)
        self.note("loss/kl", batch.mean(drift.expm1() - drift))
        return {"policy": weight * policy_loss, "entropy": batch.mean(entropy)}

    def critic_loss(self, value: Tensor, batch: Batch) -> Tensor:
        settings, scale = self.settings, self.policy.return_scale()
        return batch.valued_weight * losses.value_loss(
            value.float() / scale,
            batch.returns / scale,
            mask=batch.valued,
            old_value=batch.value / scale if settings.value_clip and batch.value is not None else None,
            clip=settings.value_clip,
            huber_delta=settings.huber_delta,
        )

    def total_loss(self, terms: dict[str, Tensor]) -> Tensor:
        """Any further term, a model's or a subclass's, is added as it is."""
        further, absent = dict(terms), torch.zeros((), device=self.device)
        own = [further.pop(name, absent) for name in ("policy", "entropy", "value")]
        loss = losses.total_loss(*own, entropy_weight=self.entropy_weight, value_weight=self.live.value_weight)
        return sum(further.values(), loss)

    def after_update(self) -> None:
        self.policy.take_in_returns(self.batch.returns, self.batch.valued)
        self.note("train/passes", self._passes)
        del self.batch  # so that the next collect can use its memory


def _counts(batch: Batch) -> Tensor:
    return torch.stack([batch.learning.sum(), batch.valued.sum()])
