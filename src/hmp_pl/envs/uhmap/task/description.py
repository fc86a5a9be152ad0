"""Turns a task's settings into the records that its rules read."""

import math
from collections.abc import Sequence

import numpy as np

from hmp_pl.compiler.layout import dtype_of
from hmp_pl.compiler.memory import Device, Records, as_sets
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.endings import END_WORDS, EndReason, wipe_out_word
from hmp_pl.envs.uhmap.scripts import SCRIPTS
from hmp_pl.envs.uhmap.task.actions import ActionTable
from hmp_pl.envs.uhmap.task.landscaping import blueprints
from hmp_pl.envs.uhmap.task.settings import TaskSettings, for_team
from hmp_pl.envs.uhmap.task.sight import identity_columns, observed_objects, uids_by_row
from hmp_pl.envs.uhmap.task.state import Lines, Measure, Member, Menu, Task, Team
from hmp_pl.envs.uhmap.units.classes import SUPPORT_DRONE
from hmp_pl.envs.uhmap.units.commands import NOBODY
from hmp_pl.envs.uhmap.units.roster import Roster


def _members(settings: TaskSettings, roster: Roster) -> Array:
    members, units = np.zeros(len(roster), dtype_of(Member)), roster.units
    starts = zip(*settings.spawn.starts(settings.sides, settings.units), strict=True)
    columns = dict(zip(("place", "yaw", "spread", "in_line"), starts, strict=True)) | {
        "team": roster.team,
        "role": [unit.unit_class.role for unit in units],
        "family": [unit.unit_class.family for unit in units],
        "flies": [unit.flies for unit in units],
        "is_support_drone": [unit.class_name == SUPPORT_DRONE for unit in units],
        "is_missile_car": [unit.class_name == "RLA_CAR" for unit in units],
        "fire_range": [unit.fire_range for unit in units],
        "radius": [unit.radius for unit in units],
        "lowest_hp": [unit.hp[0] for unit in units],
        "hp_choices": [unit.hp[1] - unit.hp[0] + 1 for unit in units],
    }
    for name, column in columns.items():
        members[name] = column
    return members


def _menu(device: Device, table: ActionTable) -> Records:
    menu = Records(device, Menu, 1)
    menu.share(**{name: getattr(table, name) for name in dtype_of(Menu).names or ()})
    return menu


def _team(device: Device, settings: TaskSettings, roster: Roster, number: int, table: ActionTable) -> Records:
    random_table = ActionTable(for_team(settings.random_actions, number), roster, number, masked=False)
    team = Records(
        device,
        Team,
        1,
        number=number,
        start=roster.members[number].start,
        end=roster.members[number].stop,
        actions=_menu(device, table),
        random_actions=_menu(device, random_table),
        no_order=table.no_order,
        winner_if_wiped_out=settings.result.winners.get(wipe_out_word(number), NOBODY),
    )
    team.share(
        members=as_sets(roster.team == number),
        enemies=as_sets((roster.team != number) & (roster.team < roster.num_teams)),
        enemy_uids=roster.enemies[number],
        has_script=[name in settings.scripts_of(number) for name in SCRIPTS],
        row_of=uids_by_row(roster, number).argsort(),
        identity=identity_columns(settings, roster, number),
    )
    return team


def describe_task(device: Device, settings: TaskSettings, roster: Roster, tables: Sequence[ActionTable]) -> Records:
    """All but its curriculum."""
    sight, result = settings.observation, settings.result
    task = Records(
        device,
        Task,
        1,
        lines=Records(device, Lines, 1, **vars(settings.spawn.lines(roster.num_teams))),
        max_turn=math.radians(settings.spawn.max_turn),
        max_steps=settings.max_steps,
        num_agents=roster.num_agents,
        largest_radius=max(unit.radius for unit in roster.units),
        sight_range=sight.range,
        ally_slots=sight.allies,
        enemy_slots=sight.enemies,
        neutral_slots=settings.neutral_slots,
        obstacle_slots=settings.obstacle_slots,
        most_allies=min(sight.allies, max(map(len, settings.teams))) - 1,
        most_enemies=min(sight.enemies, max(map(len, roster.enemies))),
        num_objects=observed_objects(settings),
        shuffles=sight.shuffle,
        masks_dead_targets=settings.mask_dead_targets,
        otherwise=Measure[result.otherwise.upper()],
        ties_go_to=NOBODY if result.ties_go_to is None else result.ties_go_to,
    )
    task.share(members=_members(settings, roster))
    task.share(blueprints=blueprints(settings.obstacles, settings.arena.floor_height(settings.assumptions)))
    task.share(winners=[result.winners.get(END_WORDS.get(reason, ""), NOBODY) for reason in EndReason])
    task.gather("teams", [_team(device, settings, roster, number, table) for number, table in enumerate(tables)])
    return task
