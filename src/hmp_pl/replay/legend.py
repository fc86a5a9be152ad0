"""The shapes and words that stand for a battle's units, orders and endings."""

import math
import re
from collections.abc import Sequence

from hmp_pl.envs.uhmap.classes import UNIT_CLASSES, Weapon
from hmp_pl.envs.uhmap.commands import AT_POINT, DIRECTIONS, IDLE_WORDS, Command, Verb, format_command
from hmp_pl.envs.uhmap.levels import WALL_DISTANCE
from hmp_pl.envs.uhmap.units import UnitSettings
from hmp_pl.replay.format import Arena, Kind

ARENA = Arena(
    bounds=(-WALL_DISTANCE, -WALL_DISTANCE, WALL_DISTANCE, WALL_DISTANCE), floor=100, grid=1000, length_unit="cm"
)

_ARROW = [(1.25, 0.0), (-0.9, 0.9), (-0.45, 0.0), (-0.9, -0.9)]
_TANK = [(0.65, 0.75), (-0.9, 0.75), (-0.9, -0.75), (0.65, -0.75), (0.65, -0.2), (1.3, -0.2), (1.3, 0.2), (0.65, 0.2)]
# Four rotor arms, each as its root and then the rim of its rotor.
_QUADCOPTER = [
    (round(reach * math.cos(math.radians(arm + turn)), 2), round(reach * math.sin(math.radians(arm + turn)), 2))
    for arm in (45, 135, 225, 315)
    for turn, reach in ((-45, 0.34), (-20, 0.52), (-32, 0.8), (-21, 1.14), (0, 1.26), (21, 1.14), (32, 0.8), (20, 0.52))
]


def describe_kind(name: str, unit: UnitSettings, observation_range: float) -> Kind:
    ground_outline = _TANK if UNIT_CLASSES[unit.class_name].weapon == Weapon.LASER else _ARROW
    ranges = {
        "fire": unit.fire_range,
        "guard": unit.guard_range,
        "perception": unit.perception_range,
        "observation": observation_range,
    }
    return Kind(
        name=name, outline=_QUADCOPTER if unit.flies else ground_outline, radius=round(unit.radius, 1), ranges=ranges
    )


def describe_order(command: Command, unit_names: Sequence[str]) -> str:
    verb, argument = command.verb, command.argument
    if verb == Verb.KEEP:
        return "Keep order"
    if verb == Verb.IDLE:
        return f"Idle: {IDLE_WORDS[argument]}"
    if verb == Verb.ATTACK:
        return f"Attack {unit_names[argument] if argument >= 0 else 'nobody'}"
    if verb not in (Verb.MOVE, Verb.PATROL):
        return format_command(*command, unit_names).replace(";", " ")
    if argument == AT_POINT:
        return f"{verb.name.capitalize()} to ({command.point[0]:.0f}, {command.point[1]:.0f})"
    return f"{verb.name.capitalize()} {list(DIRECTIONS)[argument].removeprefix('Dir')}"


def describe_ending(reason: str) -> str:
    if re.fullmatch(r"Team_\d+_AllDead", reason):
        return "wipe-out"
    return "time limit" if reason == "TimeMaxCntReached" else reason
