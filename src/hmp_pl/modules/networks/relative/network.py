"""The default network. It sees the field relative to each agent, so it need not learn every rotation anew."""

from typing import Any

import torch
from torch import Tensor

from hmp_pl.config.models import RelativeModelSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.networks.common.layers import FiLM, linear, normalised_relu
from hmp_pl.modules.networks.common.module import FixedShapeModule
from hmp_pl.modules.networks.policy import Policy
from hmp_pl.modules.networks.relative.clock import ClockedActor, with_clock
from hmp_pl.modules.networks.relative.features import RelativeFeatures
from hmp_pl.modules.networks.relative.kernels import DEFINITION, Kernels
from hmp_pl.tensors.records import Context, PackedActor
from hmp_pl.tensors.shapes import marked, pick


class _Watched(FixedShapeModule):
    """Edit, subclass or hook these modules freely: their `kernels` notice, and leave the work to the code below."""

    kernels: Kernels

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.kernels.watch(self)


class RelativeActor(_Watched):
    def __init__(
        self, spec: TeamSpec, settings: RelativeModelSettings, *, hyper_network: bool, kernels: Kernels | None = None
    ) -> None:
        super().__init__()
        self.features = features = RelativeFeatures(spec)
        narrow, wide = settings.entity_width, settings.width
        self.encode = linear(features.num_sighting_features, narrow)
        self.gather = linear(features.num_groups * narrow, wide, 0.7)
        self.recall = linear(features.num_own_features, wide, 1.0)
        self.modulation = FiLM(spec, wide) if hyper_network else None
        self.mix = linear(wide, wide)
        self.ask = linear(wide, narrow, 0.7)
        self.score = linear(narrow, 3, 0.01)  # attack it, move towards it, move the way it faces
        self.choose = linear(wide, features.num_choices, 0.01)
        self.kernels = kernels or Kernels(spec, settings)
        self.tables = self.kernels.tables_for(self, spec)

    def packed_actor(self) -> PackedActor | None:
        return self.kernels.pack(self)

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> Tensor:
        if self.kernels.serve(self, observation, context, acting):
            return self.kernels.run(self, observation, context, acting)
        features, samples = self.features, marked(acting)
        seen = features.sightings(observation, samples)
        entities = self.encode(seen.features).relu_()
        hidden = self.gather(seen.slots.sum_by_group(entities)) + self.recall(seen.own)
        if self.modulation is not None:
            hidden = self.modulation(hidden, context.table, pick(context.index, samples))
        hidden = normalised_relu(self.mix(normalised_relu(hidden)))

        scores = self.score(seen.slots.spread(self.ask(hidden)).add_(entities).relu_()).T
        return features.logits(seen, scores, self.choose(hidden))


class RelativeCritic(_Watched):
    """One value for the whole team, from every unit on the field."""

    def __init__(
        self, spec: TeamSpec, settings: RelativeModelSettings, *, hyper_network: bool, kernels: Kernels | None = None
    ) -> None:
        super().__init__()
        self.features = RelativeFeatures(spec)
        narrow, wide = settings.entity_width, settings.width
        self.encode = linear(self.features.num_unit_features, narrow)
        self.refine = linear(narrow, narrow)
        self.gather = linear(2 * narrow + spec.num_state_features, wide)
        self.modulation = FiLM(spec, wide) if hyper_network else None
        self.mix = linear(wide, wide)
        self.value = linear(wide, 1, 0.1)
        self.kernels = kernels or Kernels(spec, settings)
        self.tables = self.kernels.tables_for(self, spec)

    def forward(self, observation: Observation[Tensor], context: Context) -> Tensor:
        if self.kernels.serve(self, observation, context):
            return self.kernels.run(self, observation, context)
        num_agents = observation.alive.shape[1]
        units, slots = self.features.units(observation)
        pooled = slots.sum_by_group(self.refine(self.encode(units).relu_()).relu_())
        hidden = self.gather(torch.cat([pooled * (2 / num_agents), 2 * observation.state], dim=1))
        if self.modulation is not None:
            # The skills are the same in every agent's context, so the first agent's serves for the team.
            hidden = self.modulation(hidden, context.table, context.index[:, 0])
        return self.value(normalised_relu(self.mix(normalised_relu(hidden)))).to(units.dtype).expand(-1, num_agents)


class RelativeNet(_Watched, Policy):
    actor: RelativeActor | ClockedActor
    critic: RelativeCritic

    def __init__(self, spec: TeamSpec, settings: RelativeModelSettings, *, hyper_network: bool) -> None:
        super().__init__()
        if spec.geometry is None:
            raise UserError("model=relative needs an environment with positions; use model=general")
        if spec.grid_shape or any(head.points_at for head in spec.heads):
            raise UserError("model=relative cannot read a grid or point at slots or cells; use model=general")
        self.kernels = Kernels(spec, settings)
        seen = with_clock(spec) if settings.clock else spec
        actor = RelativeActor(seen, settings, hyper_network=hyper_network, kernels=self.kernels)
        self.actor = ClockedActor(actor, spec) if settings.clock else actor
        self.critic = RelativeCritic(spec, settings, hyper_network=hyper_network, kernels=self.kernels)
        self.kernels.watch(self)


DEFINITION.remember()
