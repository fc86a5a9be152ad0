"""Unreal-MAP's two networks, with the same maths but per-row work done once per entity and per context."""

import itertools
import math

import torch
from torch import Tensor, nn

from hmp_pl.config.models import PublishedModelSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.networks.common.module import FixedShapeModule
from hmp_pl.modules.networks.common.normaliser import Normaliser
from hmp_pl.modules.networks.common.sightings import whose
from hmp_pl.modules.networks.general.encoder import has_entities
from hmp_pl.modules.networks.policy import Policy
from hmp_pl.tensors.records import Context, has_hooks
from hmp_pl.tensors.shapes import are_fixed, marked, pick


def require_entities_alone(spec: TeamSpec) -> None:
    if not has_entities(spec) or spec.grid_shape:
        raise UserError(
            "model=published reads only entities, and this environment shows other things; use model=general"
        )


def _mlp(*widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        linear = nn.Linear(inputs, outputs)
        nn.init.orthogonal_(linear.weight)
        nn.init.uniform_(linear.bias, -0.02, 0.02)
        layers += [linear, nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class Attention(nn.Module):
    """One head, with no bias, residual or output projection."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale = 1 / math.sqrt(width)
        self.query, self.key, self.value = (
            nn.Parameter(torch.empty(width, width).uniform_(-self.scale, self.scale)) for _ in range(3)
        )

    def forward(self, items: Tensor) -> Tensor:
        scores = (items @ self.query) @ (items @ self.key).mT
        return (scores * self.scale).softmax(dim=-1) @ (items @ self.value)


class Trunk(nn.Module):
    def __init__(self, spec: TeamSpec, width: int) -> None:
        super().__init__()
        self.normaliser = Normaliser(spec.num_features)
        self.encoder = _mlp(spec.num_features, width, width)
        self.attention = Attention(width)

    def forward(self, observation: Observation[Tensor], agents: Tensor | None) -> Tensor:
        """[sample, slot * width] for `agents`, which index the flattened env and agent axes."""
        # Row 0 is the zero vector that stands for a hidden slot. Hidden slots still act as keys and values:
        # an upstream quirk that its weights depend on.
        entities = nn.functional.pad(self.normaliser(observation.entities), (0, 0, 1, 0))
        views, num_rows = pick(observation.views, agents).long(), entities.shape[1]
        rows, num_slots = (views + 1).clamp(min=0), views.shape[1]
        flat_rows = rows + whose(observation, agents)[0][:, None] * num_rows
        if are_fixed(entities):
            return (self.attention(self.encoder(entities.flatten(0, 1)[flat_rows])) * (views >= 0)[..., None]).flatten(
                1
            )

        # A CPU gets the same by encoding each entity, and scoring each pair of them, once for all who see it.
        table = self.encoder(entities)
        attention = self.attention
        scores = (table @ (attention.query * attention.scale)) @ (table @ attention.key).mT
        # Keys lie on the first axis, where a softmax over so few of them is several times faster.
        pairs = rows.T[:, :, None] + flat_rows * num_rows
        weights = scores.flatten().gather(0, pairs.flatten()).view_as(pairs).softmax(dim=0) * (views >= 0)
        values = (table @ attention.value).flatten(0, 1).index_select(0, flat_rows.flatten())
        return (weights.permute(1, 2, 0).contiguous() @ values.unflatten(0, (-1, num_slots))).flatten(1)

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        """An entity counts once for every agent that sees it."""
        views = observation.views.flatten(1).long()
        sightings = views.new_zeros(observation.entities.shape[:2])
        sightings.scatter_add_(1, views.clamp(min=0), (views >= 0).long())
        self.normaliser.update(observation.entities.flatten(0, 1), sightings.flatten())


def _generated_layer(features: Tensor, contexts: Tensor, weights: nn.Sequential, biases: nn.Sequential) -> Tensor:
    """The layer that each sample's context generates. Its weights are linear in `basis`, and so are never formed."""
    basis, last = weights[1](weights[0](contexts)), weights[2]
    terms, constant = (features @ one.view(features.shape[1], -1) for one in last.parameters())
    return (terms.unflatten(1, (-1, basis.shape[1])) * basis[:, None]).sum(dim=2) + constant + biases(contexts)


class HyperNetwork(nn.Module):
    """Two layers whose weights are generated from the context."""

    def __init__(self, spec: TeamSpec, width: int) -> None:
        super().__init__()
        context_size, self.width = 2 * spec.num_types, width
        self.weight1 = _mlp(context_size, width, spec.num_slots * width * width)
        self.bias1 = _mlp(context_size, width)
        self.weight2 = _mlp(context_size, width, width * width)
        self.bias2 = _mlp(context_size, width, 1)

    def forward(
        self, trunk: Trunk, observation: Observation[Tensor], context: Context, agents: Tensor | None
    ) -> Tensor:
        """[sample, width]"""
        index = pick(context.index, agents)
        if are_fixed(index):
            contexts = context.table.index_select(0, index)
            hidden = _generated_layer(trunk(observation, agents), contexts, self.weight1, self.bias1)
            return _generated_layer(nn.functional.elu(hidden), contexts, self.weight2, self.bias2)

        # A CPU sorts the agents by context, so that each context is one product.
        index, order = index.sort(stable=True)
        features = trunk(observation, order if agents is None else agents[order])
        if not len(order):
            return features[:, : self.width]
        used, counts = index.unique_consecutive(return_counts=True)
        table = context.table[used]
        groups = zip(
            features.split(counts.tolist()),
            self.weight1(table).unflatten(1, (-1, self.width)),
            self.bias1(table),
            self.weight2(table).unflatten(1, (-1, self.width)),
            self.bias2(table),
            strict=True,
        )
        mixed = [torch.addmm(b2, nn.functional.elu(torch.addmm(b1, x, w1)), w2) for x, w1, b1, w2, b2 in groups]
        return torch.cat(mixed).index_select(0, order.argsort())


class ValueHead(nn.Module):
    """One value per agent, after attention across the team."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.encoder = _mlp(inputs, width, width)
        self.attention = Attention(width)
        self.output = _mlp(width, width, 1)

    def forward(self, features: Tensor, num_agents: int) -> Tensor:
        return self.output(self.attention(self.encoder(features).unflatten(0, (-1, num_agents))))[..., 0].float()


class HeteActor(FixedShapeModule):
    def __init__(self, spec: TeamSpec, width: int) -> None:
        super().__init__()
        self.trunk, self.hyper_network = Trunk(spec, width), HyperNetwork(spec, width)
        self.head = _mlp(width, width, sum(spec.head_sizes))

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> Tensor:
        return self.head(self.hyper_network(self.trunk, observation, context, marked(acting))).float()


class HeteCritic(nn.Module):
    def __init__(self, spec: TeamSpec, width: int) -> None:
        super().__init__()
        self.trunk, self.hyper_network = Trunk(spec, width), HyperNetwork(spec, width)
        self.head = ValueHead(width, width)

    def forward(self, observation: Observation[Tensor], context: Context) -> Tensor:
        features = self.hyper_network(self.trunk, observation, context, None)
        return self.head(features, observation.alive.shape[1])


class HeteNet(Policy):
    """The network of Heterogeneous League Training. Actor and critic share nothing."""

    actor: HeteActor
    critic: HeteCritic

    def __init__(self, spec: TeamSpec, settings: PublishedModelSettings) -> None:
        super().__init__()
        self.actor, self.critic = HeteActor(spec, settings.width), HeteCritic(spec, settings.width)
        self.warmup_updates = settings.warmup_updates

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        self.actor.trunk.update_statistics(observation)
        self.critic.trunk.update_statistics(observation)


class PlainActor(FixedShapeModule):
    def __init__(self, spec: TeamSpec, width: int) -> None:
        super().__init__()
        self.trunk = Trunk(spec, width)
        self.head = _mlp(spec.num_slots * width, width, width // 2, sum(spec.head_sizes))

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> Tensor:
        return self.head(self.trunk(observation, marked(acting))).float()


class SharedTrunkNet(Policy):
    """The network of `ppo_ma`: one trunk for both heads, and no context."""

    actor: PlainActor

    def __init__(self, spec: TeamSpec, settings: PublishedModelSettings) -> None:
        super().__init__()
        self.actor = PlainActor(spec, settings.width)
        self.critic = ValueHead(spec.num_slots * settings.width, settings.width)
        self.warmup_updates = settings.warmup_updates

    def forward(
        self, observation: Observation[Tensor], context: Context, acting: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        if has_hooks(self.actor):
            return super().forward(observation, context, acting)
        features = self.actor.trunk(observation, None)
        logits = self.actor.head(pick(features.unflatten(0, observation.alive.shape), acting))
        return logits.float(), self.critic(features, observation.alive.shape[1])

    def value(self, observation: Observation[Tensor], context: Context) -> Tensor:
        return self.critic(self.actor.trunk(observation, None), observation.alive.shape[1])

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        self.actor.trunk.update_statistics(observation)
