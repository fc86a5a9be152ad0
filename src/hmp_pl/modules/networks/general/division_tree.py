"""A team that starts with one policy head and ends with one for each agent."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn, optim

from hmp_pl.config.models import DivisionTreeModelSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.networks.general.critic import CentralCritic
from hmp_pl.modules.networks.general.network import GeneralActor, ScaledPolicy
from hmp_pl.tensors.records import Context
from hmp_pl.tensors.shapes import pick, place

_MAX_WEIGHTS = 2**25  # in the layers of all agents together


def tree_leaders(agent_types: Sequence[int]) -> Tensor:
    """[level, agent]: the first agent of the agent's group. Sorting by type keeps like agents together longest."""
    order = torch.tensor(agent_types).argsort(stable=True)
    leaders = order.new_empty((len(order) - 1).bit_length() + 1, len(order))
    groups = [order]
    for level in leaders:
        for group in groups:
            level[group] = group[0]
        groups = list(itertools.chain.from_iterable(group.chunk(2) for group in groups))
    return leaders


class DivisionTreeActor(GeneralActor):
    """Every agent has a last hidden layer from the start, but uses that of its group's leader."""

    leaders: Tensor
    level: Tensor  # a buffer, so that snapshots and checkpoints keep theirs

    def __init__(self, spec: TeamSpec, settings: DivisionTreeModelSettings, *, hyper_network: bool) -> None:
        super().__init__(spec, settings, hyper_network=hyper_network)
        self.register_buffer("leaders", tree_leaders(spec.agent_types), persistent=False)
        self.register_buffer("level", torch.tensor(0))
        self.weights = nn.Parameter(torch.eye(settings.width).repeat(spec.num_agents, 1, 1))
        self.biases = nn.Parameter(torch.zeros(spec.num_agents, 1, settings.width))

    def forward(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> Tensor:
        percept, shape = self.encoder(observation, context, acting), observation.alive.shape
        # One-hot products, since the gradient of an index with repeats is not deterministic on a GPU.
        leaders = self.leaders.index_select(0, self.level[None])[0]
        follows = (leaders[:, None] == torch.arange(shape[1], device=leaders.device)).to(self.weights.dtype)
        biases, weights = ((follows @ layer.flatten(1)).view_as(layer) for layer in (self.biases, self.weights))
        hidden = torch.baddbmm(biases, place(percept.hidden, percept.samples, shape).transpose(0, 1), weights)
        return self.heads(pick(hidden.transpose(0, 1), percept.samples).relu(), percept)

    @torch.no_grad()
    def split(self, optimizer: optim.Optimizer) -> None:
        """A new group inherits its parent's layer, and the optimiser's moments for it, so that nothing jumps."""
        parents = self.leaders[self.level]
        for layer in (self.weights, self.biases):
            moments = [moment for moment in optimizer.state.get(layer, {}).values() if moment.shape == layer.shape]
            for tensor in (layer, *moments):
                tensor.copy_(tensor[parents])
        self.level += 1


class DivisionTreeNet(ScaledPolicy):
    actor: DivisionTreeActor

    def __init__(self, spec: TeamSpec, settings: DivisionTreeModelSettings, *, hyper_network: bool) -> None:
        super().__init__()
        if spec.num_agents == 1:
            raise UserError("model=division_tree needs a team of two or more agents to divide; use model=general")
        if spec.num_agents * settings.width**2 > _MAX_WEIGHTS:
            most = int((_MAX_WEIGHTS / spec.num_agents) ** 0.5)
            raise UserError(
                f"model.width={settings.width} is too wide for {spec.num_agents} heads; the limit is {most}"
            )
        self.actor = DivisionTreeActor(spec, settings, hyper_network=hyper_network)
        self.critic = CentralCritic(spec, settings, hyper_network=hyper_network)
        self.last_split_share = settings.last_split_share

    def before_update(self, horizon_share: float, optimizer: optim.Optimizer) -> None:
        num_splits = len(self.actor.leaders) - 1
        due = int(num_splits * min(1.0, horizon_share / self.last_split_share) + 1e-9)
        for _ in range(int(self.actor.level), due):
            self.actor.split(optimizer)
