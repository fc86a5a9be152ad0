"""Who is in a battle, by UID, and where they start."""

from collections.abc import Sequence

import numpy as np

from hmp_pl import streams
from hmp_pl.envs.uhmap.settings import BattleSettings, LineSpawn, UnitSettings
from hmp_pl.envs.uhmap.world import Spawn


class Roster:
    """All units in UID order, team after team."""

    def __init__(self, teams: Sequence[Sequence[UnitSettings]]) -> None:
        self.units = [unit for team in teams for unit in team]
        self.num_teams = len(teams)
        self.team = np.array([number for number, team in enumerate(teams) for _ in team], np.int32)
        self.index_in_team = np.array([index for team in teams for index in range(len(team))], np.int32)
        ends = np.cumsum([len(team) for team in teams]).tolist()
        self.members = [slice(end - len(team), end) for end, team in zip(ends, teams, strict=True)]
        self.enemies = [np.flatnonzero(self.team != number).astype(np.int32) for number in range(self.num_teams)]
        self.uids = {f"UID-{uid}": uid for uid in range(len(self))}
        self.uids |= {f"T{self.team[uid]}-{self.index_in_team[uid]}": uid for uid in range(len(self))}

    @classmethod
    def of(cls, settings: BattleSettings) -> "Roster":
        return cls([[settings.units[name] for name in team] for team in settings.teams])

    def __len__(self) -> int:
        return len(self.units)

    def team_size(self, team: int) -> int:
        return len(self.units[self.members[team]])


class Spawner:
    def __init__(self, roster: Roster, layout: LineSpawn) -> None:
        places = zip(roster.team.tolist(), roster.index_in_team.tolist(), roster.units, strict=True)
        self._places = np.array([layout.place(team, index, unit.flies) for team, index, unit in places], np.float64)
        # Headings are not turned with the lines: an upstream quirk that shapes results.
        self._yaw = np.where(roster.team == 0, 90.0, -90.0)
        self._lowest_hp, highest_hp = np.array([unit.hp for unit in roster.units]).T
        self._hp_choices = highest_hp - self._lowest_hp + 1

    def draw(self, keys: streams.Keys) -> Spawn:
        """One start for each key."""
        draws = streams.uniform(keys, 1 + len(self._places))
        angle = 2 * np.pi * draws[:, :1]
        cos, sin = np.cos(angle), np.sin(angle)
        x, y, z = self._places.T
        position = np.empty((len(keys), len(x), 3))
        position[..., 0] = x * cos + y * sin
        position[..., 1] = y * cos - x * sin
        position[..., 2] = z
        hp = self._lowest_hp + np.floor(draws[:, 1:] * self._hp_choices)
        return Spawn(position, np.broadcast_to(self._yaw, hp.shape), hp, streams.fold(keys, draws.shape[1]))
