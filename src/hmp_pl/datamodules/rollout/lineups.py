"""A team's line-ups on the device: those of the episodes under way, and how the next ones are drawn."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hmp_pl.datamodules.rollout.dice import uniform
from hmp_pl.datamodules.rollout.plans import TeamPlan
from hmp_pl.envs.protocol import Array
from hmp_pl.league.lineups import FRONTIER
from hmp_pl.league.settings import MAX_MEMBERS


class Lineup(NamedTuple):
    policy_of_type: Tensor  # [env, type]
    skill: Tensor  # [env, type]: a member's score, and 1 for anyone else
    resonant: Tensor  # [env, 1]: everyone acts greedily

    @classmethod
    def of_frontier(cls, num_envs: int, num_types: int, device: torch.device) -> "Lineup":
        policy = torch.full((num_envs, num_types), FRONTIER, device=device)
        return cls(policy, torch.ones_like(policy).float(), torch.zeros(num_envs, 1, dtype=torch.bool, device=device))

    def skill_seen_by(self, policy: Tensor | int) -> Tensor:
        """Every policy takes itself for the frontier, as it was when it learned."""
        return torch.where(self.policy_of_type == policy, 1.0, self.skill)


class LineupDrawer:
    """Holds a plan's casting in tensors that keep their shapes, whoever is cast."""

    def __init__(self, num_envs: int, num_types: int, device: torch.device) -> None:
        self._policy, self._skill, _ = Lineup.of_frontier(num_envs, num_types, device)
        self._greedy_prob = torch.zeros(num_envs, 1, dtype=torch.float64, device=device)
        self._teammates = torch.zeros(2, MAX_MEMBERS, dtype=torch.float64, device=device)  # ids and skills
        self._numbers = torch.zeros(3, dtype=torch.float64, device=device)
        self.has_teammates = False  # or has ever had

    def follow(self, plan: TeamPlan, worlds: Array, under_way: Array | None) -> dict[int, Array]:
        """Returns the worlds [env] that each policy may play in, if those `under_way` [env, type] have it now."""
        casting, teammates = plan.casting, np.zeros(self._teammates.shape)
        policy, skill = (one.take(worlds, axis=0, mode="wrap") for one in (casting.policy, casting.skill))
        is_frontier = (policy == FRONTIER).all(axis=1, keepdims=True)
        greedy_prob = np.where(is_frontier, plan.resonance.eta if plan.resonance else 0.0, 0.0)
        greedy_prob += plan.greedy_prob * (policy[:, :1] > FRONTIER)
        teammates[:, : len(casting.teammates)] = np.array(list(casting.teammates.items())).T
        numbers = np.array([len(casting.teammates), casting.frontier_types, casting.frontier_prob])
        tensors = self._policy, self._skill, self._greedy_prob, self._teammates, self._numbers
        for tensor, array in zip(tensors, (policy, skill, greedy_prob, teammates, numbers), strict=True):
            tensor.copy_(torch.from_numpy(array))
        self.has_teammates |= bool(casting.teammates)

        places: defaultdict[int, Array] = defaultdict(lambda: np.zeros(len(worlds), np.bool_))
        both = policy if under_way is None else np.concatenate([policy, under_way], axis=1)
        for one in np.unique(both).tolist():
            places[one] |= (both == one).any(axis=1)
        for one in casting.teammates:
            places[one] |= is_frontier[:, 0]
        return dict(sorted(places.items()))

    def draw(self, keys: Tensor) -> Lineup:
        """For the episodes that would start with `keys` [..., env]."""
        shape, num_types = (*keys.shape, -1), self._policy.shape[1]
        draws = uniform(keys, 1 + 3 * num_types * self.has_teammates)
        policy, skill = self._policy.expand(shape), self._skill.expand(shape)
        if self.has_teammates:
            count, kept_types, frontier_prob = self._numbers
            shuffle, coin, pick = draws[..., 1:].chunk(3, dim=-1)
            place = (shuffle[..., None] > shuffle[..., None, :]).sum(dim=-1)
            is_given = (place >= kept_types) & (coin >= frontier_prob) & (policy == FRONTIER) & (count > 0)
            ids, skills = self._teammates[:, (pick * count).long()]
            policy, skill = torch.where(is_given, ids.long(), policy), torch.where(is_given, skills.float(), skill)
        return Lineup(policy, skill, draws[..., :1] < self._greedy_prob)
