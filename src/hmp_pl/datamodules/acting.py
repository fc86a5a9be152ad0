"""One team's decision in one step: its scripts and networks, each called once for all its worlds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import torch

from hmp_pl import streams
from hmp_pl.datamodules.plans import NetworkPlayer, ScriptPlayer, TeamPlan
from hmp_pl.datamodules.resonance import choose
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, TeamSpec
from hmp_pl.envs.scripted import random_legal
from hmp_pl.errors import RunFailure
from hmp_pl.league.lineups import Lineup, context_table
from hmp_pl.records import Actor, Context, RememberingActor, log_probs_by_head, memory_size

# Folded into a key. Larger than any agent's or head's number, which the same keys are folded with.
_EPSILON = 2**32


def make_context(skill: Array, agent_types: Sequence[int], device: torch.device) -> Context:
    return Context(*(torch.from_numpy(array).to(device) for array in context_table(skill, agent_types)))


def as_seen_by(actor: Actor, observation: Observation[Array]) -> Observation[Array]:
    """A team's memory is as wide as the widest among its players, and each uses the start of it."""
    if observation.memory is None:
        return observation
    size = memory_size(actor)
    return replace(observation, memory=observation.memory[..., :size] if size else None)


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

    def act(
        self, policy: int, player: NetworkPlayer, observation: Observation[Array], acting: Array
    ) -> tuple[Array, Array, Array | None]:
        """For the acting agents: actions [sample, head], their log-probability, and any new memory.

        The probability is that under the policy as it is without resonance or epsilon.
        """
        legal = observation.legal[acting]
        heads, memory = self._log_probs(policy, player.actor, observation, acting, legal)
        worlds, agents = acting.nonzero()
        if player.greedy:
            choices = [head.argmax(axis=1) for head in heads]
        else:
            draws = streams.uniform(streams.fold(self.keys[worlds], agents), len(heads))
            choices = [
                choose(np.exp(head), draw, self.resonant[worlds], self.plan.resonance)
                for head, draw in zip(heads, draws.T, strict=True)
            ]
        actions = np.stack(choices, axis=1)
        if player.epsilon:
            draws = streams.uniform(streams.fold(streams.fold(self.keys[worlds], agents), _EPSILON), len(heads) + 1)
            actions = np.where(draws[:, :1] < player.epsilon, random_legal(legal, self.spec, draws[:, 1:]), actions)
        samples = np.arange(len(actions))
        by_head = np.stack([head[samples, choice] for head, choice in zip(heads, actions.T, strict=True)], axis=1)
        if len(heads) > 1:
            by_head *= self.spec.used_heads()[actions[:, 0]]
        return actions, by_head.sum(axis=1), memory

    @torch.inference_mode()
    def _log_probs(
        self, policy: int, actor: Actor, observation: Observation[Array], acting: Array, legal: Array
    ) -> tuple[list[Array], Array | None]:
        """For each head, [sample, action]; and any new memory."""
        played = acting.any(axis=1)
        worlds = slice(None) if played.mean() > 0.75 else played  # copying most of the batch would gain nothing

        def tensor(array: Array) -> torch.Tensor:
            return torch.from_numpy(array[worlds]).to(self.device)

        context = make_context(self.lineup.skill_seen_by(policy)[worlds], self.spec.agent_types, self.device)
        inputs = as_seen_by(actor, observation).map(tensor), context, tensor(acting)
        logits, memory = cast(RememberingActor, actor).step(*inputs) if memory_size(actor) else (actor(*inputs), None)
        if logits.shape != legal.shape:
            raise RunFailure(f"the actor returned logits of shape {tuple(logits.shape)}; {legal.shape} was expected")
        log_probs = log_probs_by_head(logits, torch.from_numpy(legal).to(self.device), self.spec.head_sizes)
        heads = [head.cpu().numpy() for head in log_probs]
        if not all(np.isfinite(head).all() for head in heads):
            raise RunFailure("the policy's output is not finite; try a lower algo.learning_rate")
        return heads, None if memory is None else memory.cpu().numpy()
