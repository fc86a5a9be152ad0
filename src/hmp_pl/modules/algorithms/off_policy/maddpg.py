"""MADDPG (Lowe et al., 2017)."""

import copy

import torch
from torch import Tensor, nn

from hmp_pl.config.models import ModelSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.algorithms.off_policy.learner import OffPolicy, Step
from hmp_pl.modules.algorithms.off_policy.settings import MADDPGSettings
from hmp_pl.modules.live import LiveValues
from hmp_pl.tensors.records import Context, takes_everyone
from hmp_pl.tensors.shapes import masked_mean


class NoisyActor(nn.Module):
    """Its action is the tanh of the network's mean. Whoever samples adds noise of a fixed spread."""

    def __init__(self, network: nn.Module, live: LiveValues) -> None:
        super().__init__()
        self.network, self.live = network, live

    @property
    def fixed_shapes(self) -> bool:
        return takes_everyone(self.network)

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> Tensor:
        actions = self.network(observation, context, acting)[:, ::2].float().tanh()
        return torch.stack([actions, self.live.noise.log().expand_as(actions)], dim=2).flatten(1)


class MADDPG(OffPolicy):
    Settings, num_critics = MADDPGSettings, 1

    settings: MADDPGSettings

    def __init__(self, spec: TeamSpec, settings: MADDPGSettings, model: ModelSettings) -> None:
        super().__init__(spec, settings, model)
        self.target_actor = copy.deepcopy(self.policy.actor).requires_grad_(False)
        # In a list, since as a submodule it would put the network's weights into checkpoints twice.
        self._actor = [NoisyActor(self.policy.actor, self.live)]

    @property
    def actor(self) -> nn.Module:
        return self._actor[0]

    def with_targets(self) -> list[tuple[nn.Module, nn.Module]]:
        return [*super().with_targets(), (self.policy.actor, self.target_actor)]

    def after_update(self) -> None:
        """The target's weights lag, but it scales its inputs as the network does."""
        for kept, newest in zip(self.target_actor.buffers(), self.policy.actor.buffers(), strict=True):
            kept.copy_(newest)

    def next_values(self, following: Step) -> Tensor:
        mean, _ = self.outputs(self.target_actor, following)
        return self.target_critics(following.situation, mean.tanh() * following.owned)[0]

    def actor_losses(self, step: Step, taken: Tensor, counted: Tensor) -> dict[str, Tensor]:
        mean, _ = self.outputs(self.policy.actor, step)
        penalty = self.live.action_penalty * (mean * step.owned).square().mean(dim=2)
        return {"policy": masked_mean(penalty - self.own_values(step, mean.tanh(), taken), counted)}
