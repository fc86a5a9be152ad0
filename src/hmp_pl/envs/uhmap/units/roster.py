"""Who is in a task, by UID."""

from collections.abc import Sequence

import numpy as np

from hmp_pl.envs.uhmap.units.settings import UnitSettings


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
        self.names = [f"T{team}-{index}" for team, index in zip(self.team, self.index_in_team, strict=True)]
        self.uids |= {name: uid for uid, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.units)

    def team_size(self, team: int) -> int:
        return len(self.units[self.members[team]])

    def carrier_of(self, uid: int) -> int | None:
        """The index in its team of the carrier on which this unit starts."""
        return self.units[uid].carrier_for(int(self.index_in_team[uid]))

    def berths(self, uid: int) -> int:
        """The places round the carrier on which this unit starts."""
        return self.units[uid].berths or max(self.team_size(self.team[uid]) - 1, 1)
