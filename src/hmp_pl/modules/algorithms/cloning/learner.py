"""Learns to take the actions in saved episodes. Its own play is only watched."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hmp_pl.envs.observation import Observation
from hmp_pl.errors import UserError
from hmp_pl.modules.algorithms.cloning.episodes import read_episodes
from hmp_pl.modules.algorithms.cloning.settings import CloningSettings
from hmp_pl.modules.learner import Learner
from hmp_pl.schema.plugins import launch_folder
from hmp_pl.tensors.clipped_normal import split
from hmp_pl.tensors.records import Batch, Context, Rollout, memory_size
from hmp_pl.tensors.shapes import masked_mean, sent

_STEPS_FOR_STATISTICS = 4096


class Cloning(Learner):
    Settings = CloningSettings

    settings: CloningSettings
    _steps: Batch  # all of the file's, with no context

    def before_training(self) -> None:
        if self.settings.episodes is None:
            raise UserError("algo=bc needs algo.episodes=FILE.npz, which hmp-pl eval PLAYER --save-episodes writes")
        if memory_size(self.policy.actor):
            raise UserError("algo=bc learns from single steps, and so needs a model without a memory")
        seen, played = read_episodes(launch_folder() / Path(self.settings.episodes).expanduser(), self.spec)
        returns, discounts = played["rewards"].copy(), np.float32(self.settings.gamma) * ~played["ends"]
        for step in reversed(range(len(returns) - 1)):
            returns[step] += discounts[step] * returns[step + 1]
        observation, unused = seen.map(torch.from_numpy), torch.zeros(returns.shape)
        actions, remainders = map(torch.from_numpy, split(played["actions"])) if self.spec.ranges else (None, None)
        self._steps = Batch(
            observation=observation,
            context=Context(unused[:0], unused.long()),
            actions=torch.from_numpy(played["actions"]) if actions is None else actions,
            log_prob=unused,
            advantage=unused,
            returns=torch.from_numpy(returns),
            learning=observation.to_act,
            valued=observation.alive,
            steps_to_live=unused + torch.inf,
            action_remainders=remainders,
        )

    def value(self, observation: Observation[Tensor], context: Context) -> Tensor:
        return self.policy.value(observation, context)

    def take_in(self, rollout: Rollout) -> None:
        self._dead_are_valued = rollout.return_outlives_agent

    def _drawn(self, count: int, rng: np.random.Generator) -> Batch:
        """On the learner's device. The file stays in the host's memory."""
        batch = self._steps.select(torch.from_numpy(rng.integers(len(self._steps), size=count)))

        def moved(block: Tensor) -> Tensor:
            return sent(block.numpy(), self.device)

        fields = {name: moved(one) for name, one in vars(batch).items() if isinstance(one, Tensor)}
        fields["valued"] |= self._dead_are_valued
        skill = torch.ones(count, self.spec.num_types, device=self.device)
        context = Context.of(skill, moved(torch.tensor(self.spec.agent_types)))
        return replace(batch, observation=batch.observation.map(moved), context=context, **fields)  # type: ignore[arg-type]

    def minibatches(self, rng: np.random.Generator) -> Iterator[Batch]:
        for _ in range(self.settings.gradient_steps):
            yield self._drawn(self.settings.batch_env_steps, rng)

    def losses(self, minibatch: Batch) -> dict[str, Tensor]:
        """The critic learns the saved returns, so that a run that starts from this one does not first undo it."""
        batch = self.for_policy(minibatch)
        logits, value, _ = self.policy.assess(batch)
        errors = (value.float() - batch.returns) / self.policy.return_scale()
        return {
            "cloning": -batch.mean(self.log_probs(batch, logits)[0]),
            "value": self.live.value_weight * 0.5 * masked_mean(errors.square(), batch.valued),
        }

    def update_statistics(self, rollout: Rollout) -> None:
        batch = self._drawn(_STEPS_FOR_STATISTICS, np.random.default_rng(self.progress.update))
        self.policy.update_statistics(batch.observation)
        self.policy.take_in_returns(batch.returns, batch.valued)
