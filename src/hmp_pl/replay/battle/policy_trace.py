"""Notes what each agent of a team saw, weighed and expected at each step."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan
from hmp_pl.datamodules.rollout.seat import Decision
from hmp_pl.datamodules.rollout.slots import call_actor
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array
from hmp_pl.replay.battle.format import CERTAIN, NONE, Choices
from hmp_pl.replay.common.viewer import ValueFunction
from hmp_pl.tensors.distributions import has_own_distribution
from hmp_pl.tensors.records import Context, log_probs_by_head


class PolicyTrace:
    """One team of world 0. Its entity table has the units of `uid_of_row` first, and the obstacles last."""

    def __init__(
        self, match: Match, plan: Plan, team: int, uid_of_row: Array, first_obstacle: int, value: ValueFunction | None
    ) -> None:
        self._seat, self._plan, self._team, self._first_obstacle = match.seats[team], plan, team, first_obstacle
        self._uid_of_row, self._value, spec = uid_of_row, value, self._seat.spec
        self.policy_id: list[int] = self._seat.policy_id[0].tolist()
        self._sees: list[list[list[int]]] = [[] for _ in self.policy_id]
        self._sees_obstacles: list[list[list[int]]] = [[] for _ in self.policy_id]
        self._values: list[list[float]] = [[] for _ in self.policy_id]
        self._choices = [[Choices(chosen=[], probabilities=[]) for _ in spec.heads] for _ in self.policy_id]

    def fields_of(self, agent: int, places: Mapping[int, int]) -> dict[str, Any]:
        """The agent's part of a `Unit`. `places` gives each obstacle's place in the replay, by its number."""
        choices = [head for head in self._choices[agent] if head.chosen]
        obstacles = [sorted(places[one] for one in seen if one in places) for seen in self._sees_obstacles[agent]]
        sight = {"sees": self._sees[agent], "sees_obstacles": obstacles if any(obstacles) else []}
        return sight | {"value": self._values[agent], "choices": choices}

    @torch.inference_mode()
    def note(self, decision: Decision) -> None:
        observation, actions = decision.observation or self._seat.observe(), decision.moves.actions
        alive, rows = observation.alive[0].numpy(), observation.views[0].numpy()
        is_other = (rows >= 0) & (rows < len(self._uid_of_row)) & (rows != np.arange(len(rows))[:, None])
        seen = np.sort(np.where(is_other, self._uid_of_row.take(rows, mode="clip"), NONE), axis=1).tolist()
        for agent in np.flatnonzero(alive).tolist():
            self._sees[agent].append(seen[agent][seen[agent].count(NONE) :])
            if self._first_obstacle < self._seat.spec.num_rows:
                numbers = rows[agent] - self._first_obstacle
                self._sees_obstacles[agent].append(numbers[numbers >= 0].tolist())
        if actions is None:
            return
        if self._value:
            tensors = observation.map(lambda block: block.to(self._plan.networks.device))
            values = self._value(tensors, self._context(self._seat.lineup.skill))[0].tolist()
            for agent in np.flatnonzero(alive).tolist():
                self._values[agent].append(round(values[agent], 3))
        for policy in set(self.policy_id):
            self._note_choices(policy, observation, observation.alive & (self._seat.policy_id == policy), actions[0])

    def _note_choices(self, policy: int, seen: Observation[Tensor], acting: Tensor, chosen: Tensor) -> None:
        player = self._plan.teams[self._team].players[policy]
        # The outputs of an actor with a distribution of its own are no logits, even if they are as many.
        if not isinstance(player, NetworkPlayer) or has_own_distribution(player.actor) or not acting.any():
            return
        context = self._context(self._seat.lineup.skill_seen_by(policy))
        logits, _ = call_actor(player.actor, seen, context, acting, self._plan.networks)
        for head, log_probs in enumerate(log_probs_by_head(logits, seen.legal[acting], self._seat.spec.head_sizes)):
            rows = (log_probs.exp() * CERTAIN).round().int().tolist()
            for agent, row in zip(np.flatnonzero(acting).tolist(), rows, strict=True):
                self._choices[agent][head].chosen.append(int(chosen[agent, head]))
                self._choices[agent][head].probabilities.append(row)

    def _context(self, skill: Tensor) -> Context:
        return Context.of(*(one.to(self._plan.networks.device) for one in (skill, self._seat.agent_types)))
