"""HAPPO (Kuba et al., 2022): the actors learn one after another, each allowing for how the earlier ones changed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hmp_pl.config.models import ModelSettings
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.algorithms.ppo.learner import PPO
from hmp_pl.modules.algorithms.ppo.settings import PPOSettings
from hmp_pl.modules.networks.separate import sharing_groups
from hmp_pl.tensors import ranks
from hmp_pl.tensors.records import Batch, Rollout


class HAPPO(PPO):
    def __init__(self, spec: TeamSpec, settings: PPOSettings, model: ModelSettings) -> None:
        if settings.sharing == "team":
            raise UserError(
                f"algo={settings.name} trains one actor after another, so it needs algo.sharing=type or none; "
                "with one actor for the team, use algo=mappo"
            )
        super().__init__(spec, settings, model)
        self._is_critics_turn = False

    def credit(self, advantage: Tensor, rollout: Rollout) -> Tensor:
        """The team has one advantage."""
        valued = rollout.valued
        team = (advantage * valued).sum(dim=2, keepdim=True) / valued.sum(dim=2, keepdim=True).clamp(min=1)
        return team.expand_as(advantage)

    def minibatches(self, rng: np.random.Generator) -> Iterator[Batch]:
        batch, groups = self.batch, sharing_groups(self.spec, self.settings.sharing).to(self.device)
        weight = torch.ones(len(batch), 1, device=self.device)
        self._is_critics_turn = False
        for group in ranks.of_first(rng.permutation(len(groups)).tolist()):
            own = replace(batch, learning=batch.learning & groups[group], advantage=weight * batch.advantage)
            if ranks.total(own.learning.sum()):
                yield from self.passes_over(own, rng)
                weight = weight * self._joint_ratio(own)
        self._is_critics_turn, self._passes = True, 0
        yield from self.passes_over(batch, rng)

    @torch.no_grad()
    def _joint_ratio(self, batch: Batch) -> Tensor:
        """[env, 1]: how much likelier the actions of the agents that learn have become, taken together."""
        size, log_ratios = self.chunk_size(batch), []
        for start in range(0, len(batch), size):
            chunk = batch.select(slice(start, start + size))
            log_prob, _ = self.log_prob_and_entropy(self.policy.logits(chunk), chunk)
            log_ratios.append(chunk.log_prob.masked_scatter(chunk.learning, log_prob) - chunk.log_prob)
        return torch.cat(log_ratios).sum(dim=1, keepdim=True).exp()

    def losses(self, minibatch: Batch) -> dict[str, Tensor]:
        if self._is_critics_turn:
            return {"value": self.critic_loss(self.value(minibatch.observation, minibatch.context), minibatch)}
        return self.actor_losses(self.policy.logits(minibatch), minibatch)
