"""Checks the neutral units of a task, and describes every unit's start for the checks of its obstacles."""

from collections.abc import Mapping, Sequence

from hmp_pl.envs.uhmap.task.layouts import InLine, Sides, SpawnSettings
from hmp_pl.envs.uhmap.terrain.checks import Starter
from hmp_pl.envs.uhmap.units.classes import Role
from hmp_pl.envs.uhmap.units.settings import NeutralSettings, UnitSettings
from hmp_pl.errors import unknown_name

Types = Mapping[str, UnitSettings]


def check_neutrals(
    neutrals: Mapping[str, NeutralSettings], teams: Sequence[Sequence[str]], units: Types, spawn: SpawnSettings
) -> None:
    for name in neutrals:
        if name not in units:
            raise ValueError(f"neutrals has an {unknown_name('unit', name, units)}")
        if any(name in team for team in teams):
            raise ValueError(f"neutrals.{name} is also in a team; give the neutral units a type of their own")
        if units[name].unit_class.role not in (Role.NONE, Role.TURRET):
            raise ValueError(f"neutrals.{name} cannot be a {units[name].class_name}, which has a part in a team's game")
        if name not in spawn.places or isinstance(spawn.places[name], InLine):
            raise ValueError(f"neutrals.{name} is in no line, so spawn.places.{name} must give points, rows or a grid")


def starters(sides: Sides, units: Types, spawn: SpawnSettings, floor: float) -> list[Starter]:
    teams = [*(team for team, names in enumerate(sides.teams) for _ in names), *[None] * len(sides.neutrals)]
    found = []
    for (name, who), start, team in zip(sides.members(), spawn.starts(sides, units), teams, strict=True):
        unit, (x, y, z), spread = units[name], start.position, start.spread
        clears = z + min(spread[2], 0) - unit.radius - floor if unit.flies else 0
        moves = unit.carrier is None and unit.unit_class.fixed.get("speed", unit.speed) > 0
        found.append(Starter(who, team, complex(x, y), complex(*spread[:2]), unit.radius, clears, start.in_line, moves))
    return found
