"""Soft actor-critic (Haarnoja et al., 2018) with central critics, as in BenchMARL."""

import math

import torch
from torch import Tensor, nn

from hmp_pl.config.models import ModelSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.action_heads import ActionHeads
from hmp_pl.modules.algorithms.off_policy.learner import OffPolicy, Step
from hmp_pl.modules.algorithms.off_policy.settings import MASACSettings
from hmp_pl.tensors.clipped_normal import LOG_SPREAD_LIMITS
from hmp_pl.tensors.records import Context
from hmp_pl.tensors.shapes import masked_mean

_ALMOST_ONE = 1 - 1e-6


def squashed(mean: Tensor, log_spread: Tensor, noise: Tensor, owned: Tensor) -> tuple[Tensor, Tensor]:
    """The tanh of a normal draw [env, agent, head], and its log-density [env, agent]."""
    log_spread = log_spread.clamp(*LOG_SPREAD_LIMITS)
    drawn = mean + log_spread.exp() * noise
    log_slope = 2 * (math.log(2) - drawn - nn.functional.softplus(-2 * drawn))
    log_density = -0.5 * (noise.square() + math.log(2 * math.pi)) - log_spread - log_slope
    return drawn.tanh() * owned, (log_density * owned).sum(dim=2)


class SquashedNormal:
    def __init__(self, heads: ActionHeads, outputs: Tensor, legal: Tensor) -> None:
        self._heads, self._owned = heads, legal[..., 1::2]
        self._mean, self._log_spread = outputs[..., ::2], outputs[..., 1::2].clamp(*LOG_SPREAD_LIMITS)

    def sample(self, draws: Tensor) -> Tensor:
        actions, _ = squashed(self._mean, self._log_spread, torch.special.ndtri(draws), self._owned)
        return self._heads.from_units(actions) * self._owned

    def mode(self) -> Tensor:
        return self._heads.from_units(self._mean.tanh()) * self._owned

    def log_prob_and_entropy(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The entropy has no closed form, so it is estimated from this one action."""
        drawn = self._heads.to_units(actions).clamp(-_ALMOST_ONE, _ALMOST_ONE).atanh()
        _, log_prob = squashed(self._mean, self._log_spread, (drawn - self._mean) / self._log_spread.exp(), self._owned)
        return log_prob, -log_prob


class SquashingActor(nn.Module):
    def __init__(self, network: nn.Module, heads: ActionHeads) -> None:
        super().__init__()
        self.network, self.heads = network, heads

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor) -> Tensor:
        return self.network(observation, context, acting)

    def distribution(self, outputs: Tensor, observation: Observation[Tensor], acting: Tensor) -> SquashedNormal:
        return SquashedNormal(self.heads, outputs, observation.legal)


class MASAC(OffPolicy):
    Settings, num_critics = MASACSettings, 2

    settings: MASACSettings

    def __init__(self, spec: TeamSpec, settings: MASACSettings, model: ModelSettings) -> None:
        super().__init__(spec, settings, model)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(settings.temperature)))
        # In a list, since as a submodule it would put the network's weights into checkpoints twice.
        self._actor = [SquashingActor(self.policy.actor, self._heads)]

    @property
    def actor(self) -> nn.Module:
        return self._actor[0]

    def _draw(self, step: Step) -> tuple[Tensor, Tensor]:
        mean, log_spread = self.outputs(self.policy.actor, step)
        return squashed(mean, log_spread, torch.randn_like(mean), step.owned)

    def next_values(self, following: Step) -> Tensor:
        actions, log_prob = self._draw(following)
        return self.target_critics(following.situation, actions).amin(dim=0) - self.log_temperature.exp() * log_prob

    def actor_losses(self, step: Step, taken: Tensor, counted: Tensor) -> dict[str, Tensor]:
        (actions, log_prob), temperature = self._draw(step), self.log_temperature.exp().detach()
        surplus = -log_prob.detach() - self.live.target_entropy * step.owned.sum(dim=2)
        self.note("train/temperature", temperature)
        self.note("train/entropy", masked_mean(-log_prob, counted))
        return {
            "policy": masked_mean(temperature * log_prob - self.own_values(step, actions, actions.detach()), counted),
            "temperature": self.log_temperature * masked_mean(surplus, counted),
        }
