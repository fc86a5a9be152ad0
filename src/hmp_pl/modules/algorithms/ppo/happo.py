"""HAPPO (Kuba et al., 2022): the actors learn one after another, each allowing for how the earlier ones changed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hmp_pl.config.models import ModelSettings
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.algorithms.ppo.learner import PPO
from hmp_pl.modules.algorithms.ppo.settings import PPOSettings
from hmp_pl.modules.networks.separate import SeparateActors, sharing_groups
from hmp_pl.tensors import ranks
from hmp_pl.tensors.compiling import compiled
from hmp_pl.tensors.records import Batch, Rollout
from hmp_pl.tensors.shapes import are_fixed


class HAPPO(PPO):
    _groups: Tensor

    def __init__(self, spec: TeamSpec, settings: PPOSettings, model: ModelSettings) -> None:
        if settings.sharing == "team":
            raise UserError(
                f"algo={settings.name} trains one actor after another, so it needs algo.sharing=type or none; "
                "with one actor for the team, use algo=mappo"
            )
        super().__init__(spec, settings, model)
        self.register_buffer("_groups", sharing_groups(spec, settings.sharing), persistent=False)
        # Two names, since the losses are compiled for each value that they read, and are the same for every actor.
        self._group, self._is_critics_turn = 0, False

    @property
    def step_flags(self) -> int | None:
        return None if self._is_critics_turn else self._group

    def resting_parameters(self) -> Iterable[Tensor]:
        actors = self.policy.actor.actors if isinstance(self.policy.actor, SeparateActors) else ()
        return (one for group, actor in enumerate(actors) if group != self.step_flags for one in actor.parameters())

    def credit(self, advantage: Tensor, rollout: Rollout) -> Tensor:
        """The team has one advantage."""
        valued = rollout.valued
        team = (advantage * valued).sum(dim=2, keepdim=True) / valued.sum(dim=2, keepdim=True).clamp(min=1)
        return team.expand_as(advantage)

    def minibatches(self, rng: np.random.Generator) -> Iterator[Batch]:
        batch, size = self.batch, self.chunk_size(self.batch)
        weight = torch.ones(len(batch), 1, device=self.device)
        self._is_critics_turn = False
        for group in ranks.of_first(rng.permutation(len(self._groups)).tolist()):
            self._group = group
            own = replace(batch, learning=batch.learning & self._groups[group], advantage=weight * batch.advantage)
            if are_fixed(weight) or ranks.total(own.learning.sum()):
                yield from self.passes_over(own, rng)
                chunks = (own.select(slice(start, start + size)) for start in range(0, len(own), size))
                with torch.no_grad():
                    weight = weight * torch.cat([self.run_compiled(partial(self._joint_ratio, one)) for one in chunks])
        self._is_critics_turn, self._passes = True, 0
        yield from self.passes_over(batch, rng)

    @compiled
    def _joint_ratio(self, batch: Batch) -> Tensor:
        """[env, 1]: how much likelier the actions of the agents that learn have become, taken together."""
        with self.precision():
            return (self.log_probs(batch)[0] - batch.log_prob).sum(dim=1, keepdim=True).exp()

    def losses(self, minibatch: Batch) -> dict[str, Tensor]:
        if self._is_critics_turn:
            return {"value": self.critic_loss(self.value(minibatch.observation, minibatch.context), minibatch)}
        return self.actor_losses(*self.log_probs(minibatch), minibatch)
