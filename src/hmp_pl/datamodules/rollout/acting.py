"""One team's decision in one step: its scripts and networks, each called once for all its worlds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from hmp_pl import streams
from hmp_pl.datamodules.rollout.continuous import choose_for
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, ScriptPlayer, TeamPlan
from hmp_pl.envs.legal import random_legal
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, TeamSpec
from hmp_pl.errors import RunFailure
from hmp_pl.league.lineups import Lineup, context_table
from hmp_pl.tensors.records import Actor, Context, logits_and_memory, memory_size

# Folded into a key. Larger than any agent's or head's number, which the same keys are folded with.
_EPSILON = 2**32


def on_device(array: Array, device: torch.device) -> torch.Tensor:
    """To a CUDA device it goes from pinned memory, so that the host need not wait. The array may then change."""
    tensor = torch.from_numpy(array)
    if device.type == "cpu":
        return tensor
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def make_context(skill: Array, agent_types: Sequence[int], device: torch.device) -> Context:
    return Context(*(on_device(array, device) for array in context_table(skill, agent_types)))


def as_seen_by(actor: Actor, observation: Observation[Array]) -> Observation[Array]:
    """A team's memory is as wide as the widest among its players, and each uses the start of it."""
    if observation.memory is None:
        return observation
    size = memory_size(actor)
    return replace(observation, memory=observation.memory[..., :size] if size else None)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


class Acted(NamedTuple):
    samples: Array  # the agents, as indices into [env, agent] flattened
    actions: Array  # [sample, head]
    log_prob: Array  # under the policy as it is without resonance or epsilon
    memory: Array | None  # [env, agent, feature], after acting


@dataclass(frozen=True)
class Turn:
    """All that a team's decision depends on, its observation aside."""

    spec: TeamSpec
    plan: TeamPlan
    lineup: Lineup
    keys: streams.Keys  # [env]
    resonant: Array  # [env]
    device: torch.device

    def script_worlds(self, players: dict[int, ScriptPlayer]) -> dict[str, Array]:
        """The worlds that each script plays."""
        worlds: dict[str, Array] = {}
        for policy, player in players.items():
            played = self.lineup.policy_of_type[:, 0] == policy
            if player.epsilon:
                lapses = played & (streams.uniform(streams.fold(self.keys, _EPSILON), 1)[:, 0] < player.epsilon)
                worlds["random"] = worlds.get("random", False) | lapses
                played &= ~lapses
            worlds[player.name] = worlds.get(player.name, False) | played
        return worlds

    def script_draws(self) -> Array:
        return streams.uniform(streams.fold(self.keys[:, None], np.arange(self.spec.num_agents)), len(self.spec.heads))

    def act(self, players: Mapping[int, NetworkPlayer], observation: Observation[Array], acting: Array) -> Acted:
        """For those agents that `acting` [env, agent] marks and one of the players controls."""
        samples = np.flatnonzero(acting)
        policy_id = self.lineup.policy_id(self.spec.agent_types).take(samples)
        shares = {policy: own for policy in players if len(own := samples[policy_id == policy])}
        if not shares:
            return Acted(samples[:0], np.zeros((0, len(self.spec.heads))), np.zeros(0), observation.memory)
        logits, memory = [], None if observation.memory is None else observation.memory.copy()
        for own, (found, remembered) in zip(shares.values(), self._outputs(players, observation, shares), strict=True):
            if found.shape != (shape := (len(own), observation.legal.shape[2])):
                raise RunFailure(f"the actor returned logits of shape {found.shape}; {shape} was expected")
            logits.append(found)
            if memory is not None and remembered is not None:
                memory.reshape(acting.size, -1)[own, : remembered.shape[1]] = remembered
        samples, counts = _joined(list(shares.values())), list(map(len, shares.values()))
        greedy, epsilon = ([getattr(players[policy], way) for policy in shares] for way in ("greedy", "epsilon"))
        chosen = self._choose(
            _joined(logits),
            observation.legal,
            samples,
            greedy=np.array(greedy).repeat(counts),
            epsilon=np.array(epsilon).repeat(counts) if any(epsilon) else None,
        )
        return Acted(samples, *chosen, memory)

    def _outputs(
        self, players: Mapping[int, NetworkPlayer], observation: Observation[Array], shares: dict[int, Array]
    ) -> Iterator[tuple[Array, Array | None]]:
        """Each policy's logits [sample, action] for its share of the agents, and any new memory."""
        skills = self.lineup.skill_seen_by(np.array(list(shares))[:, None, None])
        if any(players[policy].packed for policy in shares):
            table, index = context_table(skills.reshape(-1, self.spec.num_types), self.spec.agent_types)
            indices = index.reshape(-1, *observation.alive.shape)
        for place, (policy, own) in enumerate(shares.items()):
            player = players[policy]
            if player.packed and (logits := player.packed(observation, table, indices[place], own)) is not None:
                yield logits, None
            else:
                yield self._logits(player.actor, observation, skills[place], own)

    def _choose(
        self, logits: Array, legal: Array, samples: Array, *, greedy: Array, epsilon: Array | None
    ) -> tuple[Array, Array]:
        worlds = samples // self.spec.num_agents
        keys = streams.fold(self.keys.take(worlds), samples - worlds * self.spec.num_agents)
        legal, num_heads, lapses = legal.reshape(-1, legal.shape[2]).take(samples, axis=0), len(self.spec.heads), None
        if epsilon is not None:
            dice = streams.uniform(streams.fold(keys, _EPSILON), num_heads + 1)
            lapses = dice[:, :1] < epsilon[:, None], random_legal(legal, self.spec, dice[:, 1:])
        greedy, draws = greedy | self.resonant.take(worlds), streams.uniform(keys, num_heads)
        actions, by_head, _ = choose_for(
            self.spec, logits, legal, greedy=greedy, draws=draws, resonance=self.plan.resonance, lapses=lapses
        )
        if num_heads == 1:
            return actions, by_head[:, 0]
        if self.spec.has_arguments:
            by_head *= self.spec.used_heads()[actions[:, 0].astype(np.intp)]
        return actions, by_head.sum(axis=1)

    @torch.inference_mode()
    def _logits(
        self, actor: Actor, observation: Observation[Array], skill: Array, samples: Array
    ) -> tuple[Array, Array | None]:
        acting = np.zeros(observation.alive.shape, np.bool_)
        acting.put(samples, True)
        played: Array = np.asarray(acting.any(axis=1))
        # Copying most of the batch would gain nothing.
        worlds = None if np.count_nonzero(played) > 0.75 * len(played) else np.flatnonzero(played)

        def chosen(array: Array) -> Array:
            return array if worlds is None else array.take(worlds, axis=0)

        def tensor(array: Array) -> torch.Tensor:
            return on_device(chosen(array), self.device)

        context = make_context(chosen(skill), self.spec.agent_types, self.device)
        inputs = as_seen_by(actor, observation).map(tensor), context, tensor(acting)
        logits, memory = logits_and_memory(actor, *inputs)
        return logits.float().cpu().numpy(), None if memory is None else memory.cpu().numpy()
