"""Double Q-learning with TD(lambda), a target network and any mixer."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hmp_pl.config.models import ModelSettings
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.algorithms.ppo.advantages import discounts
from hmp_pl.modules.algorithms.q_learning.actor import best_legal
from hmp_pl.modules.algorithms.q_learning.mixers import MIXERS, AgentValues, Mixer
from hmp_pl.modules.algorithms.q_learning.settings import QLearningSettings
from hmp_pl.modules.algorithms.q_learning.targets import lambda_returns
from hmp_pl.modules.algorithms.q_learning.values import ValueLearner, assess
from hmp_pl.modules.algorithms.replay import ReplayBuffer, Sequences, as_rows, buffer_for
from hmp_pl.modules.networks.policy import Policy
from hmp_pl.tensors.records import Batch, Rollout


class QLearning(ValueLearner):
    Settings = QLearningSettings

    settings: QLearningSettings
    buffer: ReplayBuffer
    num_steps: Tensor
    _agent_types: Tensor

    def __init__(self, spec: TeamSpec, settings: QLearningSettings, model: ModelSettings) -> None:
        super().__init__(spec, settings, model)
        self.buffer = buffer_for(spec, settings, self.policy.actor)
        self.target = copy.deepcopy(self.policy).requires_grad_(False)
        self.mixer = MIXERS[settings.mixer](spec, settings) if settings.mixer else None
        self.target_mixer = copy.deepcopy(self.mixer).requires_grad_(False) if self.mixer else None
        self.register_buffer("num_steps", torch.tensor(0))
        self._num_steps = 0  # the host's own count, since reading the buffer would wait
        self.register_load_state_dict_post_hook(QLearning._read_num_steps)
        self.register_buffer("_agent_types", torch.tensor(spec.agent_types), persistent=False)

    def _with_targets(self) -> list[tuple[nn.Module, nn.Module]]:
        mixers = [(self.mixer, self.target_mixer)] if self.mixer and self.target_mixer else []
        return [(self.policy, self.target), *mixers]

    def take_in(self, rollout: Rollout) -> None:
        self.buffer[self.progress.update] = as_rows(rollout)
        if self.mixer and self.mixer.encoder:
            self.mixer.encoder.update_statistics(rollout.observation.map(lambda block: block[:-1].flatten(0, 1)))
        if self.settings.scale_rewards:
            self.reward_scale.take_in(rollout.reward, rollout.valued)
        self._copy_to_targets(nn.Module.buffers)  # a target's weights lag, but it scales its inputs as the network does
        self.note("buffer/env_steps", self.buffer.num_rows)

    def minibatches(self, rng: np.random.Generator) -> Iterator[Sequences]:
        settings = self.settings
        for _ in range(settings.gradient_steps if self.progress.env_steps >= settings.start_env_steps else 0):
            if self._num_steps % settings.target_every_steps == 0:
                self._copy_to_targets(nn.Module.parameters)
            yield self.buffer.sample(settings.batch_sequences, settings.sequence_steps, rng, self._agent_types)

    def after_step(self) -> None:
        self._num_steps += 1
        self.num_steps.fill_(self._num_steps)

    def _read_num_steps(self, *_: Any) -> None:
        self._num_steps = int(self.num_steps)

    @torch.no_grad()
    def _copy_to_targets(self, tensors_of: Callable[[nn.Module], Iterator[Any]]) -> None:
        for network, target in self._with_targets():
            if ours := list(tensors_of(network)):
                torch._foreach_copy_(list(tensors_of(target)), ours)

    def action_values(self, outputs: Tensor) -> Tensor:
        """A team's return dwarfs what one action adds. With a gain, the outputs need not all grow to its size."""
        gain = self.settings.mean_gain
        return outputs if gain == 1 else outputs + (gain - 1) * outputs.mean(dim=1, keepdim=True)

    def _assess(self, policy: Policy, batch: Batch) -> tuple[Tensor, Tensor]:
        outputs, idle_values = assess(policy, batch)
        return self.action_values(outputs), idle_values

    def _discounts(self, minibatch: Sequences) -> Tensor:
        if self.mixer or self.settings.forward_gamma is None:
            return self.live.gamma
        # The last row gives only its value, so what is rolled round to it is not used.
        next_alive = minibatch.by_time(minibatch.batch.observation.alive).roll(-1, 0)
        return discounts(next_alive, gamma=self.live.gamma, forward_gamma=self.settings.forward_gamma)

    def losses(self, minibatch: Sequences) -> dict[str, Tensor]:
        batch = self.for_policy(minibatch.batch)
        action_values, idle_values = self._assess(self.policy, batch)
        best = best_legal(action_values.detach(), batch.of_learning(batch.observation.legal))
        taken = _values(self.mixer, batch, action_values, idle_values, batch.of_learning(batch.actions), best)
        # A memory that has been unrolled past the end of a world's steps belongs to nobody.
        played = minibatch.played.cummin(dim=0).values if self.policy.sequence_steps > 1 else minibatch.played
        reward, terminated, valued = minibatch.reward, minibatch.terminated, minibatch.by_time(batch.valued)
        counted = minibatch.learning | minibatch.by_time(batch.valued & ~batch.learning)
        if self.mixer:  # the team is one agent, which lives until the last of it has ended
            # The dead count, as they do in the score. A mean over the living would rise when a low earner left.
            reward = reward.mean(dim=2, keepdim=True)
            terminated, counted = (terminated | ~valued).all(dim=2, keepdim=True), counted.any(dim=2, keepdim=True)
        with torch.no_grad():
            # Double Q: one network chooses the action, and the other values it.
            following = _values(self.target_mixer, batch, *self._assess(self.target, batch), best, best)
            returns = lambda_returns(
                reward=reward / self.reward_scale(),
                value=minibatch.by_time(following),
                terminated=terminated,
                played=minibatch.played,
                gamma=self._discounts(minibatch),
                td_lambda=self.live.td_lambda,
            )
        taken, counted = minibatch.by_time(taken)[:-1], (played & counted)[:-1]
        count = counted.sum().clamp(min=1)
        self.note("train/action_value", (taken * counted).sum() / count * self.reward_scale())
        return {"td": 0.5 * ((taken - returns) * counted).square().sum() / count}


def _values(
    mixer: Mixer | None, batch: Batch, action_values: Tensor, idle_values: Tensor, actions: Tensor, best: Tensor
) -> Tensor:
    """Of `actions`: for each agent [env, agent], or with a mixer for the team [env, 1]."""

    def per_agent(rows: Tensor, idle: Tensor | int) -> Tensor:
        return torch.where(batch.learning, batch.by_agent(rows[:, 0]), idle)

    value = per_agent(action_values.gather(1, actions), idle_values)
    if mixer is None:
        return value
    choices = AgentValues(value, per_agent(action_values.gather(1, best), idle_values), per_agent(actions, -1))
    return mixer(choices, batch.observation, batch.context).float()[:, None]
