"""The loop that training and evaluation share: worlds, who plays in them, and their decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from hmp_pl import streams
from hmp_pl.datamodules.resonance import Resonance, choose
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, Env, StepResult, TeamActions
from hmp_pl.errors import RunFailure
from hmp_pl.league.lineups import Casting, Lineup, context_table
from hmp_pl.records import Actor, Context, log_probs_by_head


@dataclass(frozen=True)
class ScriptPlayer:
    name: str


@dataclass(frozen=True)
class NetworkPlayer:
    actor: Actor
    greedy: bool


Player = ScriptPlayer | NetworkPlayer


@dataclass(frozen=True)
class Plan:
    players: Mapping[int, Player]  # by policy id; must cover episodes still running from earlier plans
    casting: Casting
    resonance: Resonance | None = None
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))


@dataclass(frozen=True)
class Decision:
    """One team's part of a step. A team that only scripts play has no observation."""

    observation: Observation[Array] | None
    actions: TeamActions
    log_prob: Array  # [env, agent]


def make_context(skill: Array, agent_types: Sequence[int], device: torch.device) -> Context:
    return Context(*(torch.from_numpy(array).to(device) for array in context_table(skill, agent_types)))


class Match:
    def __init__(self, env: Env, seed: int, plan: Plan, first_world: int = 0) -> None:
        """Begins a new episode in every world."""
        self.env = env
        self.resonant = np.zeros(env.num_envs, np.bool_)
        self.lineups = [Lineup.fixed(env.num_envs, team.num_types, 0) for team in env.spec.teams]
        env.reset(seed, first_world)
        worlds = np.arange(self.env.num_envs)
        self._casting_keys, self._resonance_keys, self._action_keys = (
            streams.fold(streams.derive_seed(seed, purpose), first_world + worlds)
            for purpose in ("casting", "resonance", "actions")
        )
        self._steps = 0
        self._episodes = np.zeros(len(worlds), np.int64)
        self._cast(worlds, plan)

    def decide(self, plan: Plan, wanted: Array | None = None) -> list[Decision]:
        """Each team's next actions. Networks skip the worlds that `wanted` [env] leaves out."""
        return [self._decide_team(team, plan, wanted) for team in range(len(self.lineups))]

    def step(self, decisions: Sequence[Decision], plan: Plan) -> StepResult:
        """Carry the decisions out, and draw new line-ups for the worlds that restart."""
        result = self.env.step([decision.actions for decision in decisions])
        self._steps += 1
        if len(restarted := np.concatenate([result.ended.worlds, result.cut])):
            self._episodes[restarted] += 1
            self._cast(restarted, plan)
        return result

    def _cast(self, worlds: Array, plan: Plan) -> None:
        episodes = self._episodes[worlds]
        drawn = plan.casting.draw(streams.fold(self._casting_keys[worlds], episodes))
        for lineup, new in zip(self.lineups, drawn, strict=True):
            lineup.policy_of_type[worlds], lineup.skill[worlds] = new.policy_of_type, new.skill
        coin = streams.uniform(streams.fold(self._resonance_keys[worlds], episodes), 1)[:, 0]
        self.resonant[worlds] = coin < (plan.resonance.eta if plan.resonance else 0)

    def _decide_team(self, team: int, plan: Plan, wanted: Array | None) -> Decision:
        spec, lineup = self.env.spec.teams[team], self.lineups[team]
        players = {policy: plan.players[policy] for policy in np.unique(lineup.policy_of_type).tolist()}
        scripted = {
            player.name: lineup.policy_of_type[:, 0] == policy
            for policy, player in players.items()
            if isinstance(player, ScriptPlayer)
        }
        networks = {policy: player for policy, player in players.items() if isinstance(player, NetworkPlayer)}
        log_prob = np.zeros((self.env.num_envs, spec.num_agents), np.float32)
        if not networks:
            return Decision(None, TeamActions(None, scripted), log_prob)

        observation, policy_id = self.env.observe(team), lineup.policy_id(spec.agent_types)
        actions = np.zeros((*log_prob.shape, len(spec.heads)), np.int64)
        able = observation.alive if wanted is None else observation.alive & wanted[:, None]
        for policy, player in networks.items():
            acting = able & (policy_id == policy)
            if acting.any():
                heads = self._log_probs(team, policy, player.actor, observation, acting, plan.device)
                actions[acting], log_prob[acting] = self._choose(team, heads, acting, player.greedy, plan.resonance)
        return Decision(observation, TeamActions(actions, scripted), log_prob)

    @torch.inference_mode()
    def _log_probs(
        self, team: int, policy: int, actor: Actor, observation: Observation[Array], acting: Array, device: torch.device
    ) -> list[Array]:
        """For each head, [sample, action]."""
        spec, played = self.env.spec.teams[team], acting.any(axis=1)
        worlds = slice(None) if played.mean() > 0.75 else played  # copying most of the batch would gain nothing

        def tensor(array: Array) -> torch.Tensor:
            return torch.from_numpy(array[worlds]).to(device)

        context = make_context(self.lineups[team].skill_seen_by(policy)[worlds], spec.agent_types, device)
        logits = actor(observation.map(tensor), context, tensor(acting))
        legal = torch.from_numpy(observation.legal[acting]).to(device)
        heads = [head.cpu().numpy() for head in log_probs_by_head(logits, legal, spec.head_sizes)]
        if not all(np.isfinite(head).all() for head in heads):
            raise RunFailure("the policy's output is not finite; try a lower algo.learning_rate")
        return heads

    def _choose(
        self, team: int, heads: Sequence[Array], acting: Array, greedy: bool, resonance: Resonance | None
    ) -> tuple[Array, Array]:
        """Actions [sample, head], and their log-probability under the policy as it is without resonance."""
        if greedy:
            choices = [head.argmax(axis=1) for head in heads]
        else:
            worlds, agents = acting.nonzero()
            keys = streams.fold(streams.fold(self._action_keys, self._steps * len(self.lineups) + team)[worlds], agents)
            choices = [
                choose(np.exp(head), draws, self.resonant[worlds], resonance)
                for head, draws in zip(heads, streams.uniform(keys, len(heads)).T, strict=True)
            ]
        samples = np.arange(len(choices[0]))
        log_prob = np.sum([head[samples, choice] for head, choice in zip(heads, choices, strict=True)], axis=0)
        return np.stack(choices, axis=1), log_prob

    def policies_in_play(self) -> set[int]:
        return {policy for lineup in self.lineups for policy in np.unique(lineup.policy_of_type).tolist()}

    def state_dict(self) -> dict[str, Any]:
        return {
            "env": self.env.state_dict(),
            "steps": self._steps,
            "episodes": self._episodes.copy(),
            "resonant": self.resonant.copy(),
            "lineups": [{name: array.copy() for name, array in vars(lineup).items()} for lineup in self.lineups],
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.env.load_state_dict(state["env"])
        self._steps = state["steps"]
        self._episodes[:], self.resonant[:] = state["episodes"], state["resonant"]
        for lineup, saved in zip(self.lineups, state["lineups"], strict=True):
            lineup.policy_of_type[:], lineup.skill[:] = saved["policy_of_type"], saved["skill"]
