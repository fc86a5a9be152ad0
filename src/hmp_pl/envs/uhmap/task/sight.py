"""What a team's observation holds: its spec, and the columns of its entity table that never change.

The table lists the team's own units, then the enemy's, the neutral ones, the key objects and the obstacles, so both
sides share a spec.
"""

import numpy as np

from hmp_pl.envs.protocol import Array, Geometry, TeamSpec
from hmp_pl.envs.uhmap.task.actions import ActionTable
from hmp_pl.envs.uhmap.task.observer import ALIVE, HP, INDEX, NUM_FEATURES, POSITION, VELOCITY, YAW
from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.envs.uhmap.terrain.settings import each_obstacle
from hmp_pl.envs.uhmap.units.roster import Roster


def observed_objects(settings: TaskSettings) -> int:
    return min(settings.observation.objects, len(settings.arena.objects))


def _observed_obstacles(settings: TaskSettings) -> list[str]:
    """The name of each one's kind, set apart from any unit's."""
    return [f"obstacle {name}" for name, _, _ in each_obstacle(settings.obstacles)] if settings.obstacle_slots else []


def uids_by_row(roster: Roster, team: int) -> Array:
    return np.concatenate(
        [np.flatnonzero(roster.team == team), roster.enemies[team], np.arange(roster.num_agents, len(roster))]
    )


def _identity(uid: Array, index: Array, team: Array, bit_sign: int) -> Array:
    return np.column_stack([bit_sign * (uid[:, None] >> np.arange(INDEX) & 1), index, team, np.ones(len(uid)), uid])


def identity_columns(settings: TaskSettings, roster: Roster, team: int) -> Array:
    uids, objects = (
        uids_by_row(roster, team),
        np.arange(observed_objects(settings) + len(_observed_obstacles(settings))),
    )
    shown_uids, shown_teams = uids, roster.team[uids]
    if not settings.observation.absolute_ids:
        shown_uids = np.arange(len(uids))
        shown_teams = np.where(shown_teams == team, 0, shown_teams + (shown_teams < team))
    units = _identity(shown_uids, roster.index_in_team[uids], np.where(uids < roster.num_agents, shown_teams, -1), 1)
    return np.concatenate([units, _identity(objects, objects, np.full(len(objects), -1), -1)])


def team_spec(settings: TaskSettings, roster: Roster, team: int, table: ActionTable) -> TeamSpec:
    num_agents, num_objects = roster.team_size(team), observed_objects(settings)
    sight, rosters = settings.observation, settings.teams
    names = settings.unit_names
    props = [item.kind for item in settings.arena.objects[:num_objects]]
    rows = [*(names[uid] for uid in uids_by_row(roster, team)), *props, *_observed_obstacles(settings)]
    groups = [
        1,
        sight.allies - 1,
        sight.enemies,
        num_objects,
        *filter(None, (settings.neutral_slots, settings.obstacle_slots)),
    ]
    kinds = list(dict.fromkeys(rows))
    types = list(dict.fromkeys(rosters[team]))
    num_enemies = roster.num_agents - num_agents
    return TeamSpec(
        agent_types=tuple(types.index(name) for name in rosters[team]),
        type_names=tuple(types),
        num_rows=len(rows),
        num_features=NUM_FEATURES,
        num_slots=sum(groups),
        num_own_features=table.size + 1,
        num_state_features=1,
        heads=(table.head,),
        geometry=Geometry(
            position=POSITION,
            velocity=VELOCITY,
            yaw=YAW,
            health=HP,
            present=ALIVE,
            length_scale=sight.length_scale,
            speed_scale=sight.speed_scale,
            health_scale=sight.health_scale,
            row_sides=(0,) * num_agents + (1,) * num_enemies + (2,) * (len(rows) - roster.num_agents),
            row_kinds=tuple(map(kinds.index, rows)),
            slot_groups=tuple(group for group, size in enumerate(groups) for _ in range(size)),
            kind_names=tuple(map(str, kinds)),
        ),
    )
