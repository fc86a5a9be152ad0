"""The concentration network: an actor that looks at only the few entities that matter most to its critic."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from hmp_pl.config.models import ConcentrationModelSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.networks.common.history import History
from hmp_pl.modules.networks.common.layers import if_acting, linear, memory_of, place_living
from hmp_pl.modules.networks.common.module import FixedShapeModule
from hmp_pl.modules.networks.common.sightings import Sightings, in_sight, whose
from hmp_pl.modules.networks.general.critic import CentralCritic
from hmp_pl.modules.networks.general.encoder import EntityEncoder, Mixer, Percept, Senses, has_entities
from hmp_pl.modules.networks.general.heads import Heads
from hmp_pl.modules.networks.general.network import ScaledPolicy
from hmp_pl.tensors.records import Batch, Context, has_hooks
from hmp_pl.tensors.shapes import needed, pick, place

_UNSEEN = -1e9


@dataclass(frozen=True)
class Focus:
    best: Tensor  # [sample, k]: slots in order of score, and -1 where there are too few
    for_actor: Tensor  # [sample, width]
    for_critic: Tensor  # [sample, entity width]


class Concentration(nn.Module):
    def __init__(self, spec: TeamSpec, settings: ConcentrationModelSettings, num_features: int) -> None:
        super().__init__()
        narrow, self.top_k = settings.entity_width, min(settings.top_k, spec.num_slots)
        self.query = linear(settings.width, narrow, narrow**-0.5)
        self.value = linear(narrow, narrow, 1.0)
        self.gather = linear(self.top_k * (narrow + num_features), settings.width, 1.0)

    def scores(self, own: Tensor, seen: Sightings, entities: Tensor) -> Tensor:
        """[sighting]. A layer for the keys would fold into that for the query, so there is none."""
        return (seen.slots.spread(self.query(own)) * entities).sum(dim=1)

    def forward(self, own: Tensor, seen: Sightings, entities: Tensor, others: Tensor) -> Focus:
        """`others` [sighting] marks the entities to choose from."""
        slots = seen.slots
        eligible = slots.lay_out(others)
        scores = slots.lay_out(self.scores(own, seen, entities)).float().where(eligible, _UNSEEN)
        weights, best = slots.take(scores.softmax(dim=1) * eligible), scores.topk(self.top_k).indices
        described = slots.lay_out(torch.cat([entities, seen.features], dim=1))
        is_real = eligible.gather(1, best)
        chosen = described.gather(1, best[..., None].expand(-1, -1, described.shape[2])).where(is_real[..., None], 0.0)
        summary = self.value(slots.sum(weights[:, None] * entities))
        return Focus(best.where(is_real, -1), self.gather(chosen.flatten(1)), summary)


class ConcentrationActor(FixedShapeModule):
    def __init__(self, spec: TeamSpec, settings: ConcentrationModelSettings, *, hyper_network: bool) -> None:
        super().__init__()
        self.spec, self.senses = spec, Senses(spec, settings)
        features, narrow, wide = self.senses.features, settings.entity_width, settings.width
        self.itself = linear(narrow, wide, 1.0) if spec.geometry else None
        self.present = Concentration(spec, settings, features.num_sighting_features)
        self.memory_size = History.size(spec) if settings.history else 0
        if settings.history:
            self.past_entities = EntityEncoder(features, narrow)
            self.past = Concentration(spec, settings, features.num_sighting_features)
        self.summary_width = wide + narrow * (1 + settings.history)
        self.mixer, self.heads = Mixer(spec, settings, hyper_network=hyper_network), Heads(spec, settings)

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> Tensor:
        return self.decide(self.concentrate(observation, acting)[0], context)

    def step(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> tuple[Tensor, Tensor]:
        percept, _ = self.concentrate(observation, acting)
        history = self._history(observation, percept)
        slots, row, entities = in_sight(observation, percept.samples, None, (self.spec.num_slots,))
        views = slots.lay_out((row + 1) * self._others(observation, percept)) - 1
        memory = history.after_seeing(views, slots.lay_out(entities))
        return self.decide(percept, context), if_acting(memory, history.memory.flatten(1), observation, acting)

    def concentrate(self, observation: Observation[Tensor], acting: Tensor | None) -> tuple[Percept, Tensor]:
        """What reaches the actor, and the critic's summary [sample, feature]."""
        percept: Percept = self.senses(observation, acting)
        own, seen, others = percept.hidden, percept.seen, self._others(observation, percept)
        if self.itself is not None:
            own = own + self.itself(seen.slots.sum(percept.entities * ~others[:, None]))
        asking = own.relu()
        foci = [self.present(asking, seen, percept.entities, others)]
        if self.memory_size:
            past = self.senses.features.sightings(observation, percept.samples, self._history(observation, percept))
            foci.append(self.past(asking, past, self.past_entities(past), past.row >= 0))
        is_best = (foci[0].best[..., None] == torch.arange(self.spec.num_slots, device=own.device)).any(dim=1)
        noticed = seen.slots.take(is_best) | ~others
        focused = replace(percept, hidden=sum((focus.for_actor for focus in foci), own), noticed=noticed)
        return focused, torch.cat([asking, *(focus.for_critic for focus in foci)], dim=1)

    def decide(self, percept: Percept, context: Context) -> Tensor:
        return self.heads(self.mixer(percept.hidden, context, percept.samples), percept)

    def _history(self, observation: Observation[Tensor], percept: Percept) -> History:
        return History.of(pick(memory_of(observation), percept.samples), self.spec)

    def _others(self, observation: Observation[Tensor], percept: Percept) -> Tensor:
        """[sighting]: it is not the viewer. Only geometry promises that an agent has a row."""
        viewer = percept.seen.slots.spread(whose(observation, percept.samples)[1])
        return (percept.seen.row != viewer) | (self.spec.geometry is None)


def threat_loss(predicted: Tensor, steps_to_live: Tensor, threat_steps: int) -> Tensor:
    """The squared error, summed over the agents that die within `threat_steps`."""
    return (predicted - steps_to_live).where(steps_to_live <= threat_steps, 0.0).square().sum()


class ConcentrationNet(ScaledPolicy):
    """Choosing the best has no gradient, so the scores learn from the value and the threat alone."""

    actor: ConcentrationActor

    def __init__(self, spec: TeamSpec, settings: ConcentrationModelSettings, *, hyper_network: bool) -> None:
        super().__init__()
        if not has_entities(spec):
            raise UserError("model=concentration needs an environment with entities to choose from; use model=general")
        self.settings, self.actor = settings, ConcentrationActor(spec, settings, hyper_network=hyper_network)
        self.critic = CentralCritic(spec, settings, hyper_network=hyper_network, extra_width=self.actor.summary_width)
        output = linear(settings.width, 1, 0.1)
        nn.init.constant_(output.bias, (1 + settings.threat_steps) / 2)
        self.threat = nn.Sequential(linear(self.actor.summary_width, settings.width), nn.ReLU(), output)

    def _survey(self, observation: Observation[Tensor], context: Context) -> tuple[Percept, Tensor, Tensor]:
        """The percept and the summary of the living, and the values of all."""
        percept, summary = self.actor.concentrate(observation, needed(observation.alive))
        by_agent = place_living(summary, percept.samples, observation.alive)
        return percept, summary, self.critic(observation, context, by_agent)

    def value(self, observation: Observation[Tensor], context: Context) -> Tensor:
        return self._survey(observation, context)[2]

    def assess(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        observation, context = batch.observation, batch.context
        percept, summary, value = self._survey(observation, context)
        if has_hooks(self.actor):
            logits = self.actor(observation, context, batch.samples)
        else:
            logits = batch.of_learning(place(self.actor.decide(percept, context), percept.samples, value.shape))
        steps_to_live = pick(batch.steps_to_live.where(observation.alive, torch.inf), percept.samples)
        loss = threat_loss(self.threat(summary)[:, 0], steps_to_live, self.settings.threat_steps)
        return logits, value, self.settings.threat_weight * loss / batch.valued.sum().clamp(min=1)
