"""The concentration network: an actor that looks at only the few entities that matter most to its critic."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from hmp_pl.config.models import ConcentrationModelSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.networks.common.history import History
from hmp_pl.modules.networks.common.layers import linear, memory_of, pick, place
from hmp_pl.modules.networks.common.sightings import Sightings
from hmp_pl.modules.networks.general.critic import CentralCritic
from hmp_pl.modules.networks.general.encoder import EntityEncoder, Mixer, Percept, Senses, has_entities
from hmp_pl.modules.networks.general.heads import Heads
from hmp_pl.modules.networks.general.network import ScaledPolicy
from hmp_pl.tensors.records import Batch, Context, through_hooks

_UNSEEN = -1e9


@dataclass(frozen=True)
class Focus:
    best: Tensor  # [sample, k]: sightings in order of score; past the last sighting where there are too few
    for_actor: Tensor  # [sample, width]
    for_critic: Tensor  # [sample, entity width]


class Concentration(nn.Module):
    def __init__(self, spec: TeamSpec, settings: ConcentrationModelSettings, num_features: int) -> None:
        super().__init__()
        narrow, self.num_slots = settings.entity_width, spec.num_slots
        self.top_k = min(settings.top_k, spec.num_slots)
        self.query = linear(settings.width, narrow, narrow**-0.5)
        self.value = linear(narrow, narrow, 1.0)
        self.gather = linear(self.top_k * (narrow + num_features), settings.width, 1.0)

    def scores(self, own: Tensor, seen: Sightings, entities: Tensor) -> Tensor:
        """[sighting]. A layer for the keys would fold into that for the query, so there is none."""
        return (seen.by_agent.spread(self.query(own)) * entities).sum(dim=1)

    def forward(self, own: Tensor, seen: Sightings, entities: Tensor, others: Tensor) -> Focus:
        """`others` [sighting] marks the entities to choose from."""
        places, nobody = seen.by_agent.run_of_row * self.num_slots + seen.slot, len(entities)

        def by_slot(values: Tensor, empty: float) -> Tensor:
            table = values.new_full((len(own) * self.num_slots,), empty)
            return table.scatter(0, places, values.masked_fill(~others, empty)).view(-1, self.num_slots)

        scores = by_slot(self.scores(own, seen, entities), _UNSEEN)
        weights = scores.softmax(dim=1).flatten().gather(0, places) * others
        best = by_slot(torch.arange(nobody, device=own.device), nobody).gather(1, scores.topk(self.top_k).indices)
        described = nn.functional.pad(torch.cat([entities, seen.features], dim=1), (0, 0, 0, 1))
        chosen = described.index_select(0, best.flatten()).view(len(own), self.gather.in_features)
        return Focus(best, self.gather(chosen), self.value(seen.by_agent.sum(weights[:, None] * entities)))


class ConcentrationActor(nn.Module):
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

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor) -> Tensor:
        return self.decide(self.concentrate(observation, acting)[0], context)

    def step(self, observation: Observation[Tensor], context: Context, acting: Tensor) -> tuple[Tensor, Tensor]:
        percept, _ = self.concentrate(observation, acting)
        others = self._others(percept)
        viewer, row = percept.seen.by_agent.run_of_row[others], percept.seen.row[others]
        entities = observation.entities[percept.samples[viewer] // self.spec.num_agents, row]
        return self.decide(percept, context), self._history(observation, percept).after_seeing(viewer, row, entities)

    def concentrate(self, observation: Observation[Tensor], acting: Tensor) -> tuple[Percept, Tensor]:
        """What reaches the actor, and the critic's summary [sample, feature]."""
        percept: Percept = self.senses(observation, acting)
        own, seen, others = percept.hidden, percept.seen, self._others(percept)
        if self.itself is not None:
            own = own + self.itself(seen.by_agent.sum(percept.entities * ~others[:, None]))
        asking = own.relu()
        foci = [self.present(asking, seen, percept.entities, others)]
        if self.memory_size:
            past = self.senses.features.sightings(observation, acting, self._history(observation, percept))
            foci.append(self.past(asking, past, self.past_entities(past), past.row >= 0))
        noticed = nn.functional.pad(~others, (0, 1)).index_fill(0, foci[0].best.flatten(), True)[:-1]
        focused = replace(percept, hidden=sum((focus.for_actor for focus in foci), own), noticed=noticed)
        return focused, torch.cat([asking, *(focus.for_critic for focus in foci)], dim=1)

    def decide(self, percept: Percept, context: Context) -> Tensor:
        return self.heads(self.mixer(percept.hidden, context, percept.samples), percept)

    def _history(self, observation: Observation[Tensor], percept: Percept) -> History:
        return History.of(pick(memory_of(observation), percept.samples), self.spec)

    def _others(self, percept: Percept) -> Tensor:
        """[sighting]: it is not the viewer. Only geometry promises that an agent has a row."""
        viewer = (percept.samples % self.spec.num_agents).index_select(0, percept.seen.by_agent.run_of_row)
        return (percept.seen.row != viewer) | (self.spec.geometry is None)


def threat_loss(predicted: Tensor, steps_to_live: Tensor, threat_steps: int) -> Tensor:
    """The squared error, summed over the agents that die within `threat_steps`."""
    doomed = steps_to_live <= threat_steps
    return (predicted[doomed] - steps_to_live[doomed]).square().sum()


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
        percept, summary = self.actor.concentrate(observation, observation.alive)
        by_agent = place(summary, percept.samples, observation.alive.shape)
        return percept, summary, self.critic(observation, context, by_agent)

    def value(self, observation: Observation[Tensor], context: Context) -> Tensor:
        return self._survey(observation, context)[2]

    def assess(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        def decide(observation: Observation[Tensor], context: Context, acting: Tensor) -> tuple[Tensor, Any]:
            percept, *_ = survey = self._survey(observation, context)
            return self.actor.decide(percept, context)[pick(acting, percept.samples)], survey

        logits, (percept, summary, value) = through_hooks(
            self.actor, decide, batch.observation, batch.context, batch.learning
        )
        steps_to_live = pick(batch.steps_to_live, percept.samples)
        loss = threat_loss(self.threat(summary)[:, 0], steps_to_live, self.settings.threat_steps)
        return logits, value, self.settings.threat_weight * loss / batch.valued.sum().clamp(min=1)
