"""The Multi-Agent Transformer (Wen et al., 2022): the agents choose in turn, and each knows the earlier choices."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from hmp_pl.config.models import GeneralModelSettings, ModelSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.action_heads import ActionHeads
from hmp_pl.modules.algorithms.ppo.learner import PPO
from hmp_pl.modules.algorithms.ppo.settings import MATSettings
from hmp_pl.modules.networks.common.layers import linear
from hmp_pl.modules.networks.general.encoder import Encoder, Percept
from hmp_pl.modules.networks.general.heads import Heads, Normal
from hmp_pl.modules.networks.general.network import ScaledPolicy
from hmp_pl.modules.networks.general.scaling import ValueOutput
from hmp_pl.tensors.records import Context
from hmp_pl.tensors.shapes import pick, place

# While the agents choose in turn: each attention layer's keys and values for those that have chosen.
Past = dict[nn.Module, Tensor]


def _layer(width: int) -> nn.Sequential:
    return nn.Sequential(linear(width, width), nn.GELU(), nn.LayerNorm(width))


class Attention(nn.Module):
    """Adds to each agent's vector what it finds among `others`. Both are [env, agent, feature]."""

    def __init__(self, width: int, num_heads: int, *, is_causal: bool) -> None:
        super().__init__()
        self.num_heads, self.is_causal = num_heads, is_causal
        self.ask, self.offer, self.output = (
            linear(width, width, 0.5),
            linear(width, 2 * width, 1),
            linear(width, width, 0.5),
        )

    def forward(self, own: Tensor, others: Tensor, past: Past | None = None) -> Tensor:
        """With a `past`, which it extends, it takes only the next agent."""
        offers = self.offer(others)
        if past is not None:
            offers = past[self] = torch.cat([past.get(self, offers[:, :0]), offers], dim=1)
        parts = self.ask(own), *offers.chunk(2, dim=2)
        query, key, value = (part.unflatten(2, (self.num_heads, -1)).transpose(1, 2) for part in parts)
        found = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=self.is_causal and past is None)
        return nn.functional.layer_norm(own + self.output(found.transpose(1, 2).flatten(2)), own.shape[2:])


class Block(nn.Module):
    def __init__(self, width: int, num_heads: int, *, decodes: bool) -> None:
        super().__init__()
        self.attend = Attention(width, num_heads, is_causal=decodes)
        self.consult = Attention(width, num_heads, is_causal=True) if decodes else None
        self.refine = nn.Sequential(linear(width, width), nn.GELU(), linear(width, width, 0.5))

    def forward(self, tokens: Tensor, situations: Tensor, past: Past | None = None) -> Tensor:
        tokens = self.attend(tokens, tokens, past)
        if self.consult is not None:
            tokens = self.consult(situations, tokens, past)
        return nn.functional.layer_norm(tokens + self.refine(tokens), tokens.shape[2:])


class TransformerActor(nn.Module):
    """Its outputs are the encoder's, and then any pointers' logits. The decoder runs within its distribution."""

    is_discrete: Tensor  # [action]

    def __init__(self, spec: TeamSpec, settings: MATSettings, model: GeneralModelSettings) -> None:
        super().__init__()
        width, blocks = model.width, range(settings.blocks)
        self.encoder, self.heads = Encoder(spec, model, hyper_network=settings.hyper_network), ActionHeads(spec)
        self.encoding = nn.ModuleList(Block(width, settings.attention_heads, decodes=False) for _ in blocks)
        self.decoding = nn.ModuleList(Block(width, settings.attention_heads, decodes=True) for _ in blocks)
        self.embed = nn.Sequential(linear(1 + sum(spec.head_sizes), width), nn.GELU(), nn.LayerNorm(width))
        self.decide = _layer(width)
        self.choices = nn.ModuleList(
            Normal(1, width) if head.bounds else linear(width, head.size, 0.01) for head in spec.heads
        )
        points = spec.geometry or any(head.points_at or max(head.target_rows) >= 0 for head in spec.heads)
        self.width, self.pointers = width, Heads(spec, model) if settings.pointers and points else None
        is_discrete = [not head.bounds for head in spec.heads for _ in range(head.size)]
        self.register_buffer("is_discrete", torch.tensor(is_discrete), persistent=False)

    def situations(self, observation: Observation[Tensor], context: Context) -> tuple[Tensor, Percept]:
        """[env, agent, feature]. The dead bring zeros, and learn of the living as these do of each other."""
        percept = self.encoder(observation, context, observation.alive)
        tokens = place(percept.hidden, percept.samples, observation.alive.shape)
        for block in self.encoding:
            tokens = block(tokens, tokens)
        return tokens, percept

    def outputs(self, situations: Tensor, percept: Percept) -> Tensor:
        if self.pointers is None:
            return situations
        logits = self.pointers(pick(situations, percept.samples), percept) * self.is_discrete
        return torch.cat([situations, place(logits, percept.samples, situations.shape[:2])], dim=2)

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor) -> Tensor:
        return pick(self.outputs(*self.situations(observation, context)), acting)

    def logits(self, outputs: Tensor, previous: Tensor, past: Past | None = None) -> Tensor:
        """[sample, action]. `previous` [env, agent, 1 + action] has the start's mark, or the last agent's choice."""
        tokens, situations = self.embed(previous), outputs[..., : self.width]
        for block in self.decoding:
            tokens = block(tokens, situations, past)
        hidden = self.decide(tokens.flatten(0, 1))
        logits = torch.cat([head(hidden).flatten(1) for head in self.choices], dim=1).float()
        return logits if self.pointers is None else logits + outputs[..., self.width :].flatten(0, 1)

    def distribution(self, outputs: Tensor, observation: Observation[Tensor], acting: Tensor) -> "InTurn":
        return InTurn(self, outputs, observation.legal, acting)


class InTurn:
    def __init__(self, actor: TransformerActor, outputs: Tensor, legal: Tensor, acting: Tensor) -> None:
        self._actor, self._heads = actor, actor.heads
        self._outputs, self._legal, self._acting = outputs, legal, acting
        self._start = nn.functional.pad(torch.zeros_like(legal[:, :1], dtype=torch.float32), (1, 0), value=1)

    def _told(self, actions: Tensor, acting: Tensor) -> Tensor:
        return nn.functional.pad(self._heads.encode(actions) * acting[..., None], (1, 0))

    def _one_by_one(self, draws_of: Callable[[int], Tensor | None]) -> Tensor:
        previous, past, actions = self._start, Past(), []
        for agent in range(self._acting.shape[1]):
            logits = self._actor.logits(self._outputs[:, agent, None], previous, past)
            actions.append(self._heads.choose(logits, self._legal[:, agent], draws_of(agent)))
            previous = self._told(actions[-1], self._acting[:, agent])[:, None]
        return torch.stack(actions, dim=1)

    def sample(self, draws: Tensor) -> Tensor:
        return self._one_by_one(lambda agent: draws[:, agent])

    def mode(self) -> Tensor:
        return self._one_by_one(lambda agent: None)

    def log_prob_and_entropy(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        previous = torch.cat([self._start, self._told(actions, self._acting)[:, :-1]], dim=1)
        logits = self._actor.logits(self._outputs, previous)
        rows = (block.flatten(0, 1) for block in (self._legal, actions, self._acting))
        log_prob, entropy = self._heads.log_prob_and_entropy(logits, *rows)
        return log_prob.view_as(self._acting), entropy.view_as(self._acting)


class ValueHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden, self.output = _layer(width), ValueOutput(width)

    def forward(self, situations: Tensor) -> Tensor:
        return self.output(self.hidden(situations))

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        """It reads only the actor's encoder, which has its own."""


class TransformerNet(ScaledPolicy):
    """The values come from the actor's encoder."""

    fixed_shapes = False
    actor: TransformerActor
    critic: ValueHead  # type: ignore[assignment]

    def __init__(self, spec: TeamSpec, settings: MATSettings, model: GeneralModelSettings) -> None:
        super().__init__()
        self.actor = TransformerActor(spec, settings, model)
        self.critic = ValueHead(model.width)

    def forward(
        self, observation: Observation[Tensor], context: Context, acting: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        situations, percept = self.actor.situations(observation, context)
        return pick(self.actor.outputs(situations, percept), acting), self.critic(situations)

    def value(self, observation: Observation[Tensor], context: Context) -> Tensor:
        return self.critic(self.actor.situations(observation, context)[0])


class MAT(PPO):
    Settings = MATSettings

    settings: MATSettings

    def build_policy(self, model: ModelSettings) -> TransformerNet:
        """The general network's encoder makes each agent's token."""
        settings = self.settings
        if not isinstance(model, GeneralModelSettings):
            raise UserError(f"algo={settings.name} builds on model=general, and this run has model={model.name}")
        if model.width % settings.attention_heads:
            raise UserError(f"algo.attention_heads={settings.attention_heads} must divide model.width={model.width}")
        return TransformerNet(self.spec, settings, model)
