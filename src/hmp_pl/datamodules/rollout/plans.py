"""Who plays each team."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import torch

from hmp_pl.envs.uhmap.task.settings import RewardSettings
from hmp_pl.league.lineups import FRONTIER, Casting
from hmp_pl.tensors.records import Actor, Resonance


@dataclass(frozen=True)
class ScriptPlayer:
    name: str
    epsilon: float = 0.0  # the chance, each step, that `random` plays the whole team instead


@dataclass(frozen=True)
class NetworkPlayer:
    actor: Actor
    greedy: bool
    epsilon: float = 0.0  # the chance, for each agent and step, of a uniformly random legal action


Player = ScriptPlayer | NetworkPlayer


@dataclass(frozen=True)
class TeamPlan:
    players: Mapping[int, Player]  # by policy id; must cover episodes still running from earlier plans
    casting: Casting = field(default_factory=Casting.spread)
    resonance: Resonance | None = None  # the frontier's
    greedy_prob: float = 0.0  # the chance that a pool's entry plays an episode greedily

    @classmethod
    def of(cls, player: Player) -> Self:
        return cls({FRONTIER: player})


@dataclass(frozen=True)
class Networks:
    """How a plan's networks run."""

    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    mixed_precision: bool = False
    capture: bool = True


@dataclass(frozen=True)
class Plan:
    teams: tuple[TeamPlan, ...]
    networks: Networks = field(default_factory=Networks)
    stage: float | None = None  # of the environment's curriculum; None plays the task itself
    other_rewards: tuple[RewardSettings, ...] = ()  # which some of a league's further learners are paid

    @classmethod
    def of(cls, players: Iterable[Player]) -> Self:
        """One player for each team."""
        return cls(tuple(map(TeamPlan.of, players)))

    def with_team(self, team: int, **changes: Any) -> Self:
        """Changes some fields of one team's plan."""
        teams = list(self.teams)
        teams[team] = replace(teams[team], **changes)
        return replace(self, teams=tuple(teams))

    def map_actors(self, change: Callable[[Any], Any]) -> Self:
        def changed(player: Player) -> Player:
            return replace(player, actor=change(player.actor)) if isinstance(player, NetworkPlayer) else player

        teams = (replace(team, players={id_: changed(one) for id_, one in team.players.items()}) for team in self.teams)
        return replace(self, teams=tuple(teams))
