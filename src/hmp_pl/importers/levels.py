"""The level and the game version that an HMP experiment asks for."""

from typing import Any

from hmp_pl.envs.uhmap.levels import LEVELS
from hmp_pl.importers.sections import Section
from hmp_pl.importers.tasks import Task

_CHASE_LEVEL, _CHASE_LINE_SIZE = "UhmapPreyPredator", 50


def level_settings(task: Task, scenario: Section, notes: list[str]) -> dict[str, Any]:
    own, version = task.file["level"], task.file["unreal"]["version"]
    is_given = "UnrealLevel" in scenario
    named = scenario["UnrealLevel"] if is_given else own
    level = named if named in LEVELS else own
    settings = {"env.level": level, "env.unreal.level": named, **scenario.unchanged("UhmapVersion")}
    if not is_given and own != scenario["UnrealLevel"]:
        notes.append(f"The file names no UnrealLevel, so HMP would open {scenario['UnrealLevel']}. Here it is {own}.")
    if named != level:
        notes.append(f"The level {named!r:.100} reaches only Unreal. The native simulator plays {level}.")
    elif level != own:
        notes.append(f"The file opens the level {level}, so that is played. The task's own is {own}.")
    if own == _CHASE_LEVEL != level:
        settings["env.spawn.line_size"] = _CHASE_LINE_SIZE
    elif own == _CHASE_LEVEL:
        notes.append(f"Each team's line is centred. HMP lays it out for {_CHASE_LINE_SIZE}, off this level's floor.")
    if scenario["UhmapVersion"] != version:
        notes.append(
            f"The version {scenario['UhmapVersion']!r:.100} reaches only Unreal. "
            f"The native simulator plays this task by the rules of {version}."
        )
    return settings


def shows_objects(task: Task, level: str) -> bool:
    """Whether an observation has a key object in it. HMP then takes no agent for dead."""
    return bool(task.file["observation"]["objects"] and LEVELS[level].objects)
