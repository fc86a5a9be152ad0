"""What MASAC and MADDPG share: the replay buffer, and central critics of the whole team's action.

Here an action is measured so that its bounds are -1 and 1.
"""

import copy
import itertools
from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hmp_pl.config.models import ModelSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.algorithms.off_policy.settings import OffPolicySettings
from hmp_pl.modules.algorithms.replay import ReplayBuffer, Sequences, as_rows, buffer_for
from hmp_pl.modules.learner import Learner
from hmp_pl.modules.networks.general.encoder import has_entities
from hmp_pl.modules.networks.general.scaling import BoundedNormaliser
from hmp_pl.tensors.distributions import has_own_distribution
from hmp_pl.tensors.records import Context, Exploration, Rollout, memory_size, takes_everyone
from hmp_pl.tensors.shapes import masked_mean, needed, place


class Critics(nn.Module):
    """Several networks of two hidden layers, computed at once. Each gives every agent a value of its own."""

    def __init__(self, count: int, inputs: int, width: int, num_agents: int) -> None:
        super().__init__()
        sizes = list(itertools.pairwise([inputs, width, width, num_agents]))
        self.weights = nn.ParameterList((2 * torch.rand(count, ins, outs) - 1) / ins**0.5 for ins, outs in sizes)
        self.biases = nn.ParameterList(torch.zeros(count, 1, outs) for _, outs in sizes)

    def forward(self, situation: Tensor, actions: Tensor, *, learns: bool = True) -> Tensor:
        """[critic, env, agent], from `situation` [env, feature] and `actions` [env, agent, head]."""
        hidden = torch.cat([situation, actions.flatten(1)], dim=1).expand(len(self.weights[0]), -1, -1)
        for layer, pair in enumerate(zip(self.weights, self.biases, strict=True)):
            weight, bias = pair if learns else map(Tensor.detach, pair)
            hidden = torch.baddbmm(bias, hidden.relu() if layer else hidden, weight)
        return hidden.float()


class Step(NamedTuple):
    observation: Observation[Tensor]
    context: Context
    situation: Tensor  # [env, feature]: what the critics read
    owned: Tensor  # [env, agent, head]: the agent acts, and has that head


class OffPolicy(Learner):
    num_critics: ClassVar[int]

    settings: OffPolicySettings
    buffer: ReplayBuffer
    _agent_types: Tensor

    @classmethod
    def check(cls, spec: TeamSpec, settings: OffPolicySettings) -> None:
        if not all(head.bounds and max(map(abs, head.bounds)) < 1e30 for head in spec.heads):
            raise UserError(f"algo={settings.name} needs actions that are all continuous and bounded; use algo=mappo")
        if has_entities(spec) or spec.grid_shape:
            raise UserError(
                f"the critics of algo={settings.name} read only vectors, and no entities or grid; use algo=mappo"
            )

    def __init__(self, spec: TeamSpec, settings: OffPolicySettings, model: ModelSettings) -> None:
        super().__init__(spec, settings, model)
        if memory_size(self.policy.actor) or has_own_distribution(self.policy.actor):
            raise UserError(
                f"algo={settings.name} needs an actor without a memory or a distribution; use model=general"
            )
        self.buffer = buffer_for(spec, settings, self.policy.actor)
        seen = spec.num_agents * spec.num_own_features + spec.num_state_features
        self.normaliser = BoundedNormaliser(seen)
        inputs = seen + spec.num_agents * len(spec.heads)
        self.critics = Critics(self.num_critics, inputs, settings.critic_width, spec.num_agents)
        self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)
        self.register_buffer("_agent_types", torch.tensor(spec.agent_types), persistent=False)

    @abstractmethod
    def next_values(self, following: Step) -> Tensor:
        """[env, agent]"""

    @abstractmethod
    def actor_losses(self, step: Step, taken: Tensor, counted: Tensor) -> dict[str, Tensor]:
        """`taken` are the actions in the buffer, and `counted` [env, agent] marks the agents that learn."""

    def with_targets(self) -> list[tuple[nn.Module, nn.Module]]:
        return [(self.critics, self.target_critics)]

    def before_update(self) -> None:
        self.exploration = Exploration(epsilon=float(self.progress.env_steps < self.settings.start_env_steps))

    def take_in(self, rollout: Rollout) -> None:
        self.buffer[self.progress.update] = as_rows(rollout)
        self.normaliser.take_in(_joined(rollout.observation.map(lambda block: block[:-1].flatten(0, 1))))
        self.note("buffer/env_steps", self.buffer.num_rows)

    def minibatches(self, rng: np.random.Generator) -> Iterator[Sequences]:
        settings = self.settings
        for _ in range(settings.gradient_steps if self.progress.env_steps >= settings.start_env_steps else 0):
            yield self.buffer.sample(settings.batch_env_steps, 1, rng, self._agent_types)

    @torch.no_grad()
    def after_step(self) -> None:
        for network, target in self.with_targets():
            kept, newest = (list[Tensor](one.parameters()) for one in (target, network))
            torch._foreach_lerp_(kept, newest, self.settings.target_rate)

    def outputs(self, actor: nn.Module, step: Step) -> tuple[Tensor, Tensor]:
        """The mean and the log of the spread, each [env, agent, head]."""
        acting = step.observation.to_act
        samples = needed(acting) if takes_everyone(actor) else acting
        rows = place(actor(step.observation, step.context, samples).float(), samples, acting.shape)
        return rows[..., ::2], rows[..., 1::2]

    def own_values(self, step: Step, own: Tensor, others: Tensor) -> Tensor:
        """[env, agent]: each agent's lowest value, if it takes its `own` action and the rest `others`."""
        count = own.shape[1]
        is_own = torch.eye(count, dtype=torch.bool, device=own.device)[:, None, :, None]
        joint = (torch.where(is_own, own, others) * step.owned).flatten(0, 1)
        values = self.critics(step.situation.repeat(count, 1), joint, learns=False).amin(dim=0)
        return values.unflatten(0, (count, -1)).diagonal(dim1=0, dim2=2)

    def losses(self, minibatch: Sequences) -> dict[str, Tensor]:
        batch = minibatch.batch
        step, following = (
            Step(part.observation, part.context, self.normaliser(_joined(part.observation)), _owned(part.observation))
            for part in (batch.select(slice(first, None, 2)) for first in (0, 1))
        )
        with torch.no_grad():
            future = torch.where(minibatch.terminated[0], 0.0, self.next_values(following))
            returns = minibatch.reward[0] + self.live.gamma * future
        taken = self._heads.to_units(batch.actions[::2]) * step.owned
        values, valued = self.critics(step.situation, taken), minibatch.played[0] & batch.valued[::2]
        self.note("train/action_value", masked_mean(values[0], valued))
        terms = self.actor_losses(step, taken, minibatch.played[0] & minibatch.learning[0])
        return terms | {"td": 0.5 * masked_mean((values - returns).square().sum(dim=0), valued)}


def _joined(observation: Observation[Tensor]) -> Tensor:
    return torch.cat([observation.own.where(observation.alive[..., None], 0).flatten(1), observation.state], dim=1)


def _owned(observation: Observation[Tensor]) -> Tensor:
    return observation.legal[..., 1::2] & observation.to_act[..., None]
