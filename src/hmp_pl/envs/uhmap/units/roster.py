"""Who is in a task, by UID."""

from collections.abc import Sequence

import numpy as np

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.units.settings import UnitSettings

Units = Sequence[UnitSettings]


class Roster:
    """All units in UID order, team after team, and then the neutral ones.

    Those are in no team's `members` or `enemies`. Their `team` is the number of teams if they are hostile, or else one
    more.
    """

    def __init__(self, teams: Sequence[Units], hostile: Units = (), peaceful: Units = ()) -> None:
        sides = [*teams, hostile, peaceful]
        self.units = [unit for side in sides for unit in side]
        self.num_teams, self.num_agents = len(teams), sum(map(len, teams))
        self.team = np.array([number for number, side in enumerate(sides) for _ in side], np.int32)
        self.index_in_team = np.array([index for side in sides for index in range(len(side))], np.int32)
        ends = np.cumsum([len(team) for team in teams]).tolist()
        self.members = [slice(end - len(team), end) for end, team in zip(ends, teams, strict=True)]
        playing = self.team[: self.num_agents]
        self.enemies = [np.flatnonzero(playing != number).astype(np.int32) for number in range(self.num_teams)]
        self.uids = {f"UID-{uid}": uid for uid in range(len(self))}
        self.names = [f"T{team}-{index}" for team, index in zip(self.team, self.index_in_team, strict=True)]
        self.uids |= {name: uid for uid, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.units)

    def team_size(self, team: int) -> int:
        return int(np.count_nonzero(self.team == team))

    def targets(self) -> Array:
        """bool [team, unit]: those whom a team's guns fire at. The last two rows are for the neutral units."""
        sides, peaceful = np.arange(self.num_teams + 2)[:, None], self.num_teams + 1
        return (self.team != sides) & (self.team != peaceful) & (sides != peaceful)

    def carrier_of(self, uid: int) -> int | None:
        """The index in its team of the carrier on which this unit starts."""
        return self.units[uid].carrier_for(int(self.index_in_team[uid]))

    def berths(self, uid: int) -> int:
        """The places round the carrier on which this unit starts."""
        return self.units[uid].berths or max(self.team_size(self.team[uid]) - 1, 1)
