"""Calls a team's networks, each once a step for all the worlds that it plays in."""

import copy
import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hmp_pl.datamodules.rollout.choosing import GREEDY, Rows
from hmp_pl.datamodules.rollout.lineups import Lineup
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Networks, TeamPlan
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array
from hmp_pl.errors import RunFailure
from hmp_pl.league.lineups import FRONTIER
from hmp_pl.tensors.compiling import compiled
from hmp_pl.tensors.records import Actor, Context, distinct_contexts, logits_and_memory, memory_size, takes_everyone
from hmp_pl.tensors.shapes import pick, place, precision

_OF_EVERY_MODULE = vars(nn.Module()).keys()
_NOBODY = -(2**62)  # the policy id of a slot that is idle
_LEAST_WORLDS, _MOST_PARTS = 256, 8  # a GPU takes as long over fewer worlds


class Turn(NamedTuple):
    """What a team's networks are called with."""

    observation: Observation[Tensor]
    lineup: Lineup
    acting: Tensor  # [env, agent]
    agent_types: Tensor


Outputs = tuple[Rows, Tensor | None]  # with any memory [env, agent, feature] after acting


def as_seen_by(actor: Actor, observation: Observation[Tensor]) -> Observation[Tensor]:
    """A team's memory is as wide as the widest among its players, and each uses the start of it."""
    size = memory_size(actor)
    return replace(
        observation, memory=observation.memory[..., :size] if size and observation.memory is not None else None
    )


def _way(plan: TeamPlan, policy: int, player: NetworkPlayer) -> Array:
    resonance = (plan.resonance.eta, plan.resonance.min_prob) if plan.resonance and policy == FRONTIER else (0, 0)
    return np.array([player.greedy, player.epsilon, *resonance], np.float64)


def _network_players(plan: TeamPlan, places: Mapping[int, Array]) -> dict[int, NetworkPlayer]:
    return {policy: one for policy in places if isinstance(one := plan.players[policy], NetworkPlayer)}


def call_actor(
    actor: Actor, observation: Observation[Tensor], context: Context, acting: Tensor | None, networks: Networks
) -> tuple[Tensor, Tensor | None]:
    """Its logits and its memory, on the device that the observation came from."""
    home, device = observation.alive.device, networks.device
    inputs = as_seen_by(actor, observation).map(lambda block: block.to(device))
    context = Context(context.table.to(device), context.index.to(device))
    with torch.no_grad(), precision(device, mixed=networks.mixed_precision):
        logits, memory = logits_and_memory(actor, inputs, context, None if acting is None else acting.to(device))
    return logits.to(home, torch.float32), None if memory is None else memory.to(home, torch.float32)


class CompactSlots:
    """For a CPU, which gives each policy's actor only the agents that it plays at this step.

    It sorts them out in numpy, whose small operations take a third of the time that torch's do.
    """

    def __init__(self) -> None:
        self.slots: list[tuple[int, Actor, Callable[[], Any]]] = []

    def follow(self, plan: TeamPlan, places: Mapping[int, Array], networks: Networks) -> None:
        def packed(actor: Any) -> Any:
            # Of its class, since a wrapper may pass on other attributes.
            can_pack = hasattr(type(actor), "packed_actor") and not networks.mixed_precision
            return actor.packed_actor() if can_pack else None

        players, self._networks = _network_players(plan, places), networks
        self._policies = np.array(list(players), np.int64)[:, None, None]
        self._ways = np.array([_way(plan, policy, one) for policy, one in players.items()]).reshape(-1, 4)
        self.slots = [
            (policy, one.actor, functools.cache(functools.partial(packed, one.actor)))
            for policy, one in players.items()
        ]

    def outputs(self, turn: Turn) -> Outputs:
        observation, types = turn.observation.map(Tensor.numpy), turn.agent_types.numpy()
        policy_of_type, acting = turn.lineup.policy_of_type.numpy(), np.flatnonzero(turn.acting.numpy())
        skills = np.where(policy_of_type == self._policies, np.float32(1), turn.lineup.skill.numpy())
        table, indices = distinct_contexts(skills, types)
        policy_id = policy_of_type.take(types, axis=1).take(acting)
        shares = [acting[policy_id == policy] for policy, _, _ in self.slots]
        memory = (
            None
            if turn.observation.memory is None
            else turn.observation.memory.clone(memory_format=torch.contiguous_format)
        )
        logits: list[Array] = [np.empty((0, observation.legal.shape[2]), np.float32)]
        for (_, actor, packed), index, own in zip(self.slots, indices, shares, strict=True):
            if not len(own):
                continue
            if not packed() or (found := packed()(observation, table, index, own)) is None:
                context, samples = Context(torch.from_numpy(table), torch.from_numpy(index)), torch.from_numpy(own)
                found = self._call(actor, turn, context, samples)
            found, remembered = found if isinstance(found, tuple) else (found, None)
            if memory is not None and remembered is not None:
                memory.numpy().reshape(-1, memory.shape[2])[own, : remembered.shape[1]] = remembered
            logits.append(found)
        columns = (
            np.concatenate([acting[:0], *shares]),
            np.concatenate(logits),
            self._ways.repeat(list(map(len, shares)), axis=0),
        )
        return Rows(*map(torch.from_numpy, columns)), memory

    def _call(self, actor: Actor, turn: Turn, context: Context, samples: Tensor) -> tuple[Array, Array | None]:
        observation, acting = turn.observation, torch.zeros(turn.acting.shape, dtype=torch.bool)
        acting.view(-1).index_fill_(0, samples, True)
        worlds = acting.any(dim=1).nonzero()[:, 0]
        if len(worlds) <= 0.75 * len(acting):  # copying most of the batch would gain nothing
            observation = observation.map(lambda block: block.index_select(0, worlds))
            context, acting = context.select(worlds), acting.index_select(0, worlds)
        logits, memory = call_actor(actor, observation, context, acting, self._networks)
        if logits.shape != (shape := (len(samples), observation.legal.shape[2])):
            raise RunFailure(f"the actor returned logits of shape {tuple(logits.shape)}; {shape} was expected")
        return logits.numpy(), None if memory is None else memory.numpy()


@dataclass(eq=False)
class _Slot:
    kind: tuple[Any, bool]  # of its actor, and whether it has all the worlds
    actor: Any
    worlds: Tensor | None  # None is all of them
    policy: Tensor
    way: Tensor
    source: Actor  # whose weights it has


def _learns(actor: Actor) -> bool:
    return not isinstance(actor, nn.Module) or any(weights.requires_grad for weights in actor.parameters())


def _kind_of(actor: Any) -> Any:
    """Two frozen actors of one kind differ only in their tensors. One that learns is a kind of its own."""
    if _learns(actor):
        return id(actor)
    plain = [
        (type(module), *(_described(one) for name, one in vars(module).items() if name not in _OF_EVERY_MODULE))
        for module in actor.modules()
    ]
    return *plain, *(tensor.shape for tensor in _tensors_of(actor))


def _described(value: Any) -> Any:
    """An object without a text of its own would give its address, which differs in every copy."""
    return type(value) if " object at 0x" in (text := repr(value)) else text


def _tensors_of(actor: nn.Module) -> list[Tensor]:
    return [*actor.parameters(), *actor.buffers()]


@compiled
def _fill(
    actor: Actor, slot: tuple[Tensor | None, Tensor, Tensor], turn: Turn, networks: Networks, *wholes: Tensor
) -> None:
    """Writes the logits, the way and any memory of a slot's agents into the team's `wholes` [env, agent, ...]."""
    worlds, policy, way = slot

    def own(block: Tensor) -> Tensor:
        return block if worlds is None else block.index_select(0, worlds)

    observation, lineup = turn.observation.map(own), Lineup(*map(own, turn.lineup))
    acting = own(turn.acting) & (lineup.policy_of_type.index_select(1, turn.agent_types) == policy)
    context, samples = (
        Context.of(lineup.skill_seen_by(policy), turn.agent_types),
        None if takes_everyone(actor) else acting,
    )
    logits, memory = call_actor(actor, observation, context, samples, networks)
    parts = [place(logits, samples, acting.shape), way]
    if memory is not None:
        parts.append(nn.functional.pad(place(memory, samples, acting.shape), (0, wholes[2].shape[2] - memory.shape[1])))
    for whole, part in zip(wholes, parts, strict=False):
        merged = torch.where(acting[..., None], part, own(whole))
        whole.copy_(merged) if worlds is None else whole.index_copy_(0, worlds, merged)


class FixedSlots:
    """For a GPU. A graph calls the same slots at every step, so a frozen policy's weights are copied into one.

    A policy that may play in few of many worlds gets slots that hold a part of them. Slots are only ever added.
    """

    def __init__(self, device: torch.device) -> None:
        self.slots: list[_Slot] = []
        self._device = device

    def follow(self, plan: TeamPlan, places: Mapping[int, Array], networks: Networks) -> None:
        self._networks, idle = networks, list(self.slots)
        known = {id(slot.source): slot.kind[0] for slot in idle}
        wanted = [
            (policy, player, part)
            for policy, player in _network_players(plan, places).items()
            for part in _parts(places[policy])
        ]
        # Those that have a slot come first, so that nobody takes it from them.
        for policy, player, part in sorted(wanted, key=lambda one: id(one[1].actor) not in known):
            actor = player.actor
            kind = known.get(id(actor)) or _kind_of(actor), part is None
            suited = sorted((one for one in idle if one.kind == kind), key=lambda one: one.source is not actor)
            slot = suited[0] if suited else self._add(kind, actor, part)
            idle = [one for one in idle if one is not slot]
            if slot.source is not actor:
                with torch.no_grad():
                    torch._foreach_copy_(_tensors_of(slot.actor), _tensors_of(actor))  # type: ignore[arg-type]
            slot.source = actor
            slot.policy.fill_(policy)
            slot.way.copy_(torch.from_numpy(_way(plan, policy, player)))
            if slot.worlds is not None:
                slot.worlds.copy_(torch.from_numpy(part))
        for slot in idle:
            slot.policy.fill_(_NOBODY)

    def _add(self, kind: tuple[Any, bool], actor: Any, part: Array | None) -> _Slot:
        device = self._device
        # A copy that looks as if it learns shares the learner's compiled code.
        own = actor if _learns(actor) else copy.deepcopy(actor).to(self._networks.device).requires_grad_()
        worlds = None if part is None else torch.zeros(len(part), dtype=torch.int64, device=device)
        policy, way = (
            torch.zeros((), dtype=torch.int64, device=device),
            torch.zeros(4, dtype=torch.float64, device=device),
        )
        self.slots.append(slot := _Slot(kind, own, worlds, policy, way, actor))
        return slot

    def outputs(self, turn: Turn) -> Outputs:
        observation = turn.observation
        logits = torch.zeros(observation.legal.shape, device=turn.acting.device)
        ways = logits.new_zeros(*turn.acting.shape, 4, dtype=torch.float64)
        ways[..., GREEDY].fill_(-1)
        memory = [] if observation.memory is None else [observation.memory.clone()]
        for slot in self.slots:
            _fill(slot.actor, (slot.worlds, slot.policy, slot.way), turn, self._networks, logits, ways, *memory)
        return Rows(None, pick(logits, None), pick(ways, None)), memory[0] if memory else None


def _parts(played: Array) -> Iterator[Array | None]:
    """The worlds [env] that are marked, in lists of one length that repeat some to fill up, or None for all."""
    worlds, size = np.flatnonzero(played), max(_LEAST_WORLDS, -(-len(played) // _MOST_PARTS))
    if -(-len(worlds) // size) * size >= len(played):
        yield None
    else:
        yield from (np.resize(worlds[start : start + size], size) for start in range(0, len(worlds), size))
