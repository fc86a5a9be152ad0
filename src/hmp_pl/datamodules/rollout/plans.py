"""Who plays each team."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import torch

from hmp_pl import streams
from hmp_pl.envs.protocol import Array, EnvSpec, TeamSpec
from hmp_pl.league.lineups import FRONTIER, FixedSampler, Lineup, LineupSampler
from hmp_pl.tensors.records import Actor, PackedActor, Resonance


@dataclass(frozen=True)
class ScriptPlayer:
    name: str
    epsilon: float = 0.0  # the chance, each step, that `random` plays the whole team instead


@dataclass(frozen=True)
class NetworkPlayer:
    actor: Actor
    greedy: bool
    epsilon: float = 0.0  # the chance, for each agent and step, of a uniformly random legal action
    packed: PackedActor | None = None  # see `Plan.packed`


Player = ScriptPlayer | NetworkPlayer


@dataclass(frozen=True)
class TeamPlan:
    players: Mapping[int, Player]  # by policy id; must cover episodes still running from earlier plans
    sampler: LineupSampler
    resonance: Resonance | None = None
    greedy_prob: float = 0.0  # without resonance: the chance that an episode is played greedily all the same

    @classmethod
    def of(cls, player: Player, spec: TeamSpec) -> Self:
        return cls({FRONTIER: player}, FixedSampler(Lineup.fixed(1, spec.num_types, FRONTIER)))


@dataclass(frozen=True)
class _ShiftedSampler:
    sampler: LineupSampler
    first_world: int

    def draw(self, keys: streams.Keys, worlds: Array) -> Lineup:
        return self.sampler.draw(keys, worlds + self.first_world)


@dataclass(frozen=True)
class Plan:
    teams: tuple[TeamPlan, ...]
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    stage: float | None = None  # of the environment's curriculum; None plays the task itself

    @classmethod
    def of(cls, players: Iterable[Player], spec: EnvSpec) -> Self:
        """One player for each team."""
        return cls(tuple(TeamPlan.of(player, team) for player, team in zip(players, spec.teams, strict=True)))

    def with_team(self, team: int, **changes: Any) -> Self:
        """Changes some fields of one team's plan."""
        teams = list(self.teams)
        teams[team] = replace(teams[team], **changes)
        return replace(self, teams=tuple(teams))

    def from_world(self, first_world: int) -> Self:
        """For a batch that holds only the worlds from `first_world` on, and should cast them as the whole would."""
        teams = (replace(team, sampler=_ShiftedSampler(team.sampler, first_world)) for team in self.teams)
        return replace(self, teams=tuple(teams))

    def map_actors(self, change: Callable[[Any], Any]) -> Self:
        return self._map_networks(lambda player: replace(player, actor=change(player.actor), packed=None))

    def packed(self) -> Self:
        """Plays the same, and sooner, for as long as no actor changes."""
        if self.device.type != "cpu":
            return self
        return self._map_networks(lambda player: replace(player, packed=_packed_when_needed(player.actor)))

    def _map_networks(self, change: Callable[[NetworkPlayer], NetworkPlayer]) -> Self:
        def changed(player: Player) -> Player:
            return change(player) if isinstance(player, NetworkPlayer) else player

        teams = (replace(team, players={id_: changed(one) for id_, one in team.players.items()}) for team in self.teams)
        return replace(self, teams=tuple(teams))


def _packed_when_needed(actor: Any) -> PackedActor | None:
    """Most of a pool's actors do not play."""
    if not hasattr(type(actor), "packed_actor"):  # of its class, since a wrapper may pass on other attributes
        return None
    pack = functools.cache(actor.packed_actor)
    return lambda *inputs: (packed := pack()) and packed(*inputs)
