"""Any network with an actor for each type or agent, or with a critic that sees only what its agent does."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from hmp_pl.config.algo import Sharing
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.networks.common.module import is_ours
from hmp_pl.modules.networks.general.encoder import Senses
from hmp_pl.modules.networks.general.network import ScaledPolicy
from hmp_pl.modules.networks.general.scaling import ValueOutput
from hmp_pl.modules.networks.policy import Policy
from hmp_pl.modules.networks.relative.network import RelativeNet
from hmp_pl.tensors.distributions import has_own_distribution
from hmp_pl.tensors.records import Context, logits_and_memory, memory_size, takes_everyone
from hmp_pl.tensors.shapes import needed, pick, place

MAX_ACTORS = 128

_Call = Callable[[nn.Module, Tensor | None], Tensor]


def sharing_groups(spec: TeamSpec, sharing: Sharing) -> Tensor:
    """bool [group, agent]: those who share an actor."""
    group = {"team": [0] * spec.num_agents, "type": spec.agent_types, "none": range(spec.num_agents)}[sharing]
    return torch.arange(max(group) + 1)[:, None] == torch.tensor(group)


class SeparateActors(nn.Module):
    """Plays as one actor. Each group's own is called for that group alone."""

    groups: Tensor
    members: Tensor  # the agents, sorted by group

    def __init__(self, actors: Sequence[nn.Module], groups: Tensor, num_outputs: int) -> None:
        super().__init__()
        self.actors, self.num_outputs, self.memory_size = nn.ModuleList(actors), num_outputs, memory_size(actors[0])
        self.register_buffer("groups", groups, persistent=False)
        self.register_buffer("members", groups.nonzero()[:, 1], persistent=False)
        self.group_sizes = groups.sum(dim=1).tolist()

    @property
    def fixed_shapes(self) -> bool:
        return all(takes_everyone(actor) for actor in self.actors)

    def _for_everyone(self, call: _Call, like: Tensor) -> Tensor:
        """Every actor is called, so one whose agents do not count gets a gradient of zero, and not None."""
        firsts, parts = torch.arange(len(like), device=like.device)[:, None] * like.shape[1], []
        for actor, members in zip(self.actors, self.members.split(self.group_sizes), strict=True):
            samples = (firsts + members).flatten()
            # Only our own actors are known to take indices.
            rows = call(actor, samples) if is_ours(type(actor)) else call(actor, None).index_select(0, samples)
            parts.append(rows.unflatten(0, (len(like), len(members))))
        return torch.cat(parts, dim=1).index_select(1, self.members.argsort()).flatten(0, 1)

    def _each(self, call: _Call, observation: Observation[Tensor], acting: Tensor | None, width: int) -> Tensor:
        if acting is None:
            return self._for_everyone(call, observation.alive)
        members = acting & self.groups[:, None]
        # An actor that is left out gets no gradient, so the optimiser's momentum does not move it either.
        busy = [True] * len(self.actors) if torch.compiler.is_exporting() else members.flatten(1).any(dim=1).tolist()
        called = [(actor, own) for actor, own, acts in zip(self.actors, members, busy, strict=True) if acts]
        if not called:
            return torch.zeros(0, width, device=acting.device, requires_grad=torch.is_grad_enabled())
        rows, samples = (
            torch.cat([call(*one) for one in called]),
            torch.cat([own.flatten().nonzero()[:, 0] for _, own in called]),
        )
        return rows if len(called) == 1 else pick(place(rows, samples, acting.shape), acting)

    def forward(
        self, observation: Observation[Tensor], context: Context, acting: Tensor | None, **options: Any
    ) -> Tensor:
        """`options` go to each actor, such as the `num_steps` that a recurrent one unrolls over."""
        return self._each(
            lambda actor, own: actor(observation, context, own, **options), observation, acting, self.num_outputs
        )

    def step(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> tuple[Tensor, ...]:
        def call(actor: nn.Module, own: Tensor | None) -> Tensor:
            outputs: Any = logits_and_memory(actor, observation, context, own)
            return torch.cat(outputs, dim=1)

        widths = [self.num_outputs, self.memory_size]
        return self._each(call, observation, acting, sum(widths)).split(widths, dim=1)


class LocalCritic(nn.Module):
    """IPPO's critic. It is built as an actor is, and so can read no more; the mean of its outputs is the value."""

    def __init__(self, network: nn.Module, spec: TeamSpec) -> None:
        super().__init__()
        self.network, self.output = network, ValueOutput(1)
        self.when_dead = nn.Parameter(torch.zeros(spec.num_agents))  # the dead see nothing
        self.start_with_gain(1.0)

    def start_with_gain(self, gain: float) -> None:
        """A mean of outputs moves far more slowly than a head of its own would, and a gain makes up for that."""
        nn.init.constant_(self.output.layer.weight, gain)

    def forward(self, observation: Observation[Tensor], context: Context, *extra: Tensor) -> Tensor:
        alive = observation.alive
        samples = needed(alive) if takes_everyone(self.network) else alive
        values = place(self.network(observation, context, samples).mean(1), samples, alive.shape)
        return self.output(values.where(alive, self.when_dead)[..., None])

    def update_statistics(self, observation: Observation[Tensor]) -> None:
        for module in self.network.modules():
            if isinstance(module, Senses):
                module.update_statistics(observation)


def _in_parts(policy: Policy, wanted: str) -> Policy:
    """As a policy whose actor and critic can each be replaced."""
    if type(policy) is RelativeNet:  # whose kernels would take a new part for an edit
        parts = Policy()
        parts.actor, parts.critic = copy.deepcopy((policy.actor, policy.critic))
        return parts

    def inherits(method: str, *bases: type) -> bool:
        return any(getattr(type(policy), method) is getattr(base, method) for base in (Policy, *bases))

    is_plain = inherits("forward") and inherits("before_update") and inherits("update_statistics", ScaledPolicy)
    if not is_plain or has_own_distribution(policy.actor) or (inherits("logits") and not inherits("assess")):
        raise UserError(
            f"{wanted} needs a network whose actor and critic come apart, and those of {type(policy).__name__} do "
            "not; use model=relative, general or recurrent, with an algorithm that leaves the network as it is"
        )
    return policy


def separate_policy(build: Callable[[], Policy], spec: TeamSpec, sharing: Sharing, *, local_critic: bool) -> Policy:
    """Made of the parts of as many new policies as it takes."""
    if sharing == "team" and not local_critic:
        return build()
    groups, wanted = sharing_groups(spec, sharing), "algo.critic=local" if local_critic else f"algo.sharing={sharing}"
    if len(groups) > MAX_ACTORS:
        raise UserError(f"algo.sharing={sharing} would make {len(groups)} actors, and the limit is {MAX_ACTORS}")

    def team_of(first: nn.Module) -> nn.Module:
        actors = [first, *(_in_parts(build(), wanted).actor for _ in groups[1:])]
        return first if len(groups) == 1 else SeparateActors(actors, groups, sum(spec.head_sizes))

    policy = _in_parts(build(), wanted)
    policy.actor = team_of(policy.actor)
    if local_critic:
        policy.critic = LocalCritic(team_of(_in_parts(build(), wanted).actor), spec)
    return policy
