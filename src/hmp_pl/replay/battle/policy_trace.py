"""Notes what each agent of a team saw, weighed and expected at each step."""

from typing import Any

import numpy as np
import torch

from hmp_pl.datamodules.rollout.acting import as_seen_by, make_context
from hmp_pl.datamodules.rollout.match import Decision, Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array
from hmp_pl.replay.battle.format import CERTAIN, NONE, Choices
from hmp_pl.replay.common.viewer import ValueFunction
from hmp_pl.tensors.records import Context, log_probs_by_head


class PolicyTrace:
    """One team of world 0. `uid_of_row` names the units in its entity table."""

    def __init__(self, match: Match, plan: Plan, team: int, uid_of_row: Array, value: ValueFunction | None) -> None:
        self._match, self._plan, self._team, self._uid_of_row, self._value = match, plan, team, uid_of_row, value
        self._spec = spec = match.env.spec.teams[team]
        self.policy_id: list[int] = match.lineups[team].policy_id(spec.agent_types)[0].tolist()
        self._sees: list[list[list[int]]] = [[] for _ in self.policy_id]
        self._values: list[list[float]] = [[] for _ in self.policy_id]
        self._choices = [[Choices(chosen=[], probabilities=[]) for _ in spec.heads] for _ in self.policy_id]

    def fields_of(self, agent: int) -> dict[str, Any]:
        """The agent's part of a `Unit`."""
        choices = [head for head in self._choices[agent] if head.chosen]
        return {"sees": self._sees[agent], "value": self._values[agent], "choices": choices}

    @torch.inference_mode()
    def note(self, decision: Decision) -> None:
        observation = decision.observation or self._match.env.observe(self._team)
        alive = observation.alive[0]
        rows = observation.views[0]
        is_other = (rows >= 0) & (rows < len(self._uid_of_row)) & (rows != np.arange(len(rows))[:, None])
        seen = np.sort(np.where(is_other, self._uid_of_row.take(rows, mode="clip"), NONE), axis=1).tolist()
        for agent in np.flatnonzero(alive).tolist():
            self._sees[agent].append(seen[agent][seen[agent].count(NONE) :])
        if decision.actions.actions is None:
            return
        if self._value:
            tensors = observation.map(lambda block: self._tensor(block[:1]))
            values = self._value(tensors, self._context(self._match.lineups[self._team].skill))[0].tolist()
            for agent in np.flatnonzero(alive).tolist():
                self._values[agent].append(round(values[agent], 3))
        for policy in set(self.policy_id):
            self._note_choices(
                policy, observation, alive & np.equal(self.policy_id, policy), decision.actions.actions[0]
            )

    def _note_choices(self, policy: int, seen: Observation[Array], acting: Array, chosen: Array) -> None:
        player = self._plan.teams[self._team].players[policy]
        if not isinstance(player, NetworkPlayer) or not acting.any():
            return
        mask = self._tensor(acting[None])
        observation = as_seen_by(player.actor, seen).map(lambda block: self._tensor(block[:1]))
        logits = player.actor(observation, self._context(self._match.lineups[self._team].skill_seen_by(policy)), mask)
        for head, log_probs in enumerate(log_probs_by_head(logits, observation.legal[mask], self._spec.head_sizes)):
            rows = (log_probs.exp() * CERTAIN).round().int().tolist()
            for agent, row in zip(np.flatnonzero(acting).tolist(), rows, strict=True):
                self._choices[agent][head].chosen.append(int(chosen[agent, head]))
                self._choices[agent][head].probabilities.append(row)

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self._plan.device)

    def _context(self, skill: Array) -> Context:
        return make_context(skill[:1], self._spec.agent_types, self._plan.device)
