"""What all Q-learners share.

The actor's outputs are its action values. An agent that is dead or waiting has no action to value, so the policy's
critic stands in for it. That carries a team's reward back to an agent that died earlier, and a turn's outcome across
the other players' turns.
"""

import torch
from torch import Tensor, nn

from hmp_pl.config.models import ModelSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.algorithms.q_learning.actor import EpsilonGreedy, best_legal
from hmp_pl.modules.algorithms.q_learning.settings import ValueSettings
from hmp_pl.modules.algorithms.q_learning.targets import RewardScale
from hmp_pl.modules.learner import Learner
from hmp_pl.modules.networks.policy import Policy
from hmp_pl.tensors.distributions import has_own_distribution
from hmp_pl.tensors.records import Batch, Context, Exploration
from hmp_pl.tensors.shapes import are_fixed, pick, place


class ValueLearner(Learner):
    settings: ValueSettings

    @classmethod
    def check(cls, spec: TeamSpec, settings: ValueSettings) -> None:
        if spec.ranges:
            raise UserError(
                f"algo={settings.name} needs a value for each action, and here actions are continuous; use algo=ppo_ma"
            )
        if len(spec.heads) > 1:
            raise UserError(
                f"algo={settings.name} values one action at a time, and here an agent picks {len(spec.heads)} at "
                "once; use algo=ppo_ma"
            )

    def __init__(self, spec: TeamSpec, settings: ValueSettings, model: ModelSettings) -> None:
        super().__init__(spec, settings, model)
        if has_own_distribution(self.policy.actor):
            raise UserError(f"algo={settings.name} needs action values, and model={model.name} gives a distribution")
        self.reward_scale = RewardScale()
        # In a list, since as a submodule it would put the network's weights into checkpoints twice.
        self._actor = [EpsilonGreedy(self.policy.actor, self.live)]

    @property
    def actor(self) -> nn.Module:
        return self._actor[0]

    def before_update(self) -> None:
        settings = self.settings
        done = min(1.0, self.progress.env_steps / settings.epsilon_env_steps)
        epsilon = settings.epsilon + done * (settings.final_epsilon - settings.epsilon)
        if settings.epsilon_decay == "exponential":
            epsilon = settings.epsilon ** (1 - done) * settings.final_epsilon**done
        self.exploration = Exploration(greedy=True, epsilon=epsilon)
        self.note("schedule/epsilon", epsilon)

    def action_values(self, outputs: Tensor) -> Tensor:
        """From the actor's `outputs` [sample, action], whose order they must keep, since play follows that."""
        return outputs

    @torch.no_grad()
    def value(self, observation: Observation[Tensor], context: Context) -> Tensor:
        acting = observation.to_act
        action_values = self.action_values(self.policy.actor(observation, context, acting))
        best = action_values.gather(1, best_legal(action_values, pick(observation.legal, acting)))[:, 0]
        values = torch.where(acting, place(best, acting, acting.shape), self.policy.value(observation, context))
        return values * self.reward_scale()


def assess(policy: Policy, batch: Batch) -> tuple[Tensor, Tensor]:
    """Action values [sample, action] of the agents that act, and values [env, agent] for those that do not."""
    if are_fixed(batch.valued) or (batch.valued & ~batch.learning).any():
        action_values, values, _ = policy.assess(batch)
        return action_values.float(), values.float() * batch.valued
    return policy.logits(batch).float(), torch.zeros_like(batch.returns)
