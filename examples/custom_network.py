"""A network of your own: a small MLP over each agent's own vector.

HMP_PL_PLUGINS=examples/custom_network.py hmp-pl train model=custom model.name=mlp model.options.width=32
"""

import torch
from torch import nn

from hmp_pl.api import Policy, pick, register_model


def mlp(inputs, width, outputs):
    return nn.Sequential(nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, outputs))


class Actor(nn.Module):
    fixed_shapes = True  # `forward` takes None for `acting`, so a GPU can capture it

    def __init__(self, spec, width):
        super().__init__()
        self.layers = mlp(spec.num_own_features, width, sum(spec.head_sizes))

    def forward(self, observation, context, acting):
        """Logits [sample, action] for the agents that `acting` marks, or for all. The learner masks illegal ones."""
        return self.layers(pick(observation.own, acting))


class Critic(nn.Module):
    def __init__(self, spec, width):
        super().__init__()
        self.layers = mlp(spec.num_agents * spec.num_own_features + spec.num_state_features, width, spec.num_agents)

    def forward(self, observation, context):
        """Values [env, agent]. Unlike an actor, it may read the whole team and the state."""
        return self.layers(torch.cat([observation.own.flatten(1), observation.state], dim=1))


class MlpNet(Policy):
    def __init__(self, spec, width=64):
        super().__init__()
        self.actor, self.critic = Actor(spec, width), Critic(spec, width)


register_model("mlp", MlpNet)
