"""Who plays an HMP experiment, and with which units."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hmp_pl.envs.uhmap.classes import UNIT_CLASSES
from hmp_pl.envs.uhmap.units import UnitSettings
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.importers.options import BATTLES, LEAGUE_PACKAGE, PPO_PACKAGE
from hmp_pl.importers.sections import Section, convert, split_prefix

_LEARNERS = {
    f"{LEAGUE_PACKAGE}.foundation->ReinforceAlgorithmFoundation": "hete_league",
    f"{PPO_PACKAGE}.foundation->ReinforceAlgorithmFoundation": "ppo_ma",
}
_SCRIPTS = {
    "ALGORITHM.script_ai.uhmap_ls->DummyAlgorithmLinedAttack": "lined_attack",
    "ALGORITHM.script_ai.uhmap_ls_mp->DummyAlgorithmLinedAttack": "lined_attack",
    "ALGORITHM.script_ai.uhmap_ls->DummyAlgorithmSeqFire": "seq_fire",
    "ALGORITHM.script_ai.uhmap_ls->DummyAlgorithmIdle": "idle",
    "ALGORITHM.script_ai.uhmap_ls->DummyAlgorithmMarch": "march",
    "ALGORITHM.random.foundation->RandomControllerWithActionSetV2": "random",
}

_CLASS_OF_UNIT = {"drone": "RLA_UAV_Support", "missile": "RLA_CAR", "laser": "RLA_CAR_Laser"}
_UNIT_OF_RULE = {"init_air": "drone", "init_ground": "missile", "init_ground_tank": "laser"}
_TEN_CARS = ["laser", "missile"] * 5
_DEFAULT_ROSTERS = {
    "UhmapAdversial": ["drone", *["missile", "laser"] * 4, "drone"],
    "UhmapLargeScale": _TEN_CARS,
    "UhmapHuge": _TEN_CARS,
}
_ENTRY_KEYS = ("team", "type", "init_fn_name")
_OVERWRITTEN_KEYS = ("uid", "tid", "n_team_agent")  # HMP, too, numbers the units itself


@dataclass(frozen=True)
class Learner:
    team: int
    algo: str
    package: str  # where its sections are, any `TEMP` prefix included


@dataclass(frozen=True)
class Controllers:
    learners: list[Learner]  # the main one first
    opponent: str


def _lacking(task: str, controllers: list[str]) -> Iterator[str]:
    if task not in BATTLES:
        yield f"the task {task!r:.60} (the tasks are {', '.join(BATTLES)})"
    for controller in dict.fromkeys(controllers):
        if "pymarl" in controller.lower():
            yield "QMIX and the other pymarl2 learners (use ppo_ma or hete_league_onenet_fix)"
        elif controller not in _LEARNERS | _SCRIPTS:
            yield f"the controller {controller!r:.200} (docs/from-hmp.md lists those it has)"


def read_controllers(core: Section, scenario: Section) -> Controllers:
    """Refuses, all at once, whatever the file needs and we lack."""
    names = [split_prefix(str(name).strip()) for name in scenario["TEAM_NAMES"]]
    controllers = [controller for _, controller in names]
    if lacking := list(_lacking(scenario["SubTaskSelection"], controllers)):
        raise UserError("\n  ".join(["this experiment needs what hmp_pl does not have:", *lacking]))
    if len(controllers) != 2:
        raise UserError(f"TEAM_NAMES should name the controllers of two teams, and names {len(controllers)}")
    scripts = [_SCRIPTS[controller] for controller in controllers if controller in _SCRIPTS]
    learners = [
        Learner(team, _LEARNERS[controller], prefix + controller.partition(".foundation")[0])
        for team, (prefix, controller) in enumerate(names)
        if controller in _LEARNERS
    ]
    if not learners:
        command = f"hmp-pl eval {scripts[0]} --opponent {scripts[1]} --env {BATTLES[scenario['SubTaskSelection']]}"
        raise UserError(f"no team learns in this experiment; to play its two scripts, run `{command}`")
    if scripts:
        core.ignore("interested_team", because="metrics are those of the team that learns")
        return Controllers(learners, scripts[0])
    if names[0] == names[1]:
        raise UserError("TEAM_NAMES names one learner twice; put TEMP.TEAM2. before the second and before its sections")
    if (side := core["interested_team"]) not in (0, 1):
        raise UserError(f"interested_team={side}: should be 0 or 1")
    return Controllers([learners[side], learners[1 - side]], "learner")


def _read_entry(entry: Any, task: str) -> tuple[int, str, str]:
    """The team, the unit of ours whose properties the spawn rule gives, and the class."""
    if not isinstance(entry, dict) or any(key not in entry for key in _ENTRY_KEYS):
        raise UserError(f"should be an object with {', '.join(_ENTRY_KEYS)}")
    if unknown := [key for key in entry if key not in (*_ENTRY_KEYS, *_OVERWRITTEN_KEYS)]:
        raise UserError(unknown_name("key", unknown[0][:100], (*_ENTRY_KEYS, *_OVERWRITTEN_KEYS)))
    class_name, rule = convert("type", entry["type"], str), convert("init_fn_name", entry["init_fn_name"], str)
    has_tank_rule = task == "UhmapAdversial"
    rules = [name for name in _UNIT_OF_RULE if has_tank_rule or name != "init_ground_tank"]
    if class_name not in UNIT_CLASSES:
        raise UserError(unknown_name("type", class_name[:100], UNIT_CLASSES))
    if rule not in rules:
        raise UserError(f"{task} has no init_fn_name {rule!r:.60}; choose from {', '.join(rules)}")
    if (flies := UNIT_CLASSES[class_name].flies) != (rule == "init_air"):
        raise UserError(f"{class_name} should spawn with {'init_air' if flies else 'init_ground'}, not {rule}")
    is_laser = not has_tank_rule and class_name == _CLASS_OF_UNIT["laser"]
    return convert("team", entry["team"], int), "laser" if is_laser else _UNIT_OF_RULE[rule], class_name


def _properties_of(unit: str) -> dict[str, str]:
    """As references to the task's file, which may leave out those that have a default."""
    return {
        name: f"${{env.units.{unit}.{name}}}"
        if field.is_required()
        else f"${{oc.select:env.units.{unit}.{name},{json.dumps(field.default)}}}"
        for name, field in UnitSettings.model_fields.items()
    }


def _read_roster(entries: list[Any], task: str) -> dict[str, Any]:
    teams: list[list[str]] = [[], []]
    settings: dict[str, Any] = {"env.teams": teams}
    for index, entry in enumerate(entries):
        try:
            team, unit, class_name = _read_entry(entry, task)
            if team not in (0, 1) or (team == 0 and teams[1]):
                raise UserError(f"team={team}: list all of team 0 and then all of team 1")
        except UserError as error:
            raise UserError(f"agent_list[{index}]: {error}") from None
        name = unit if class_name == _CLASS_OF_UNIT[unit] else f"{unit}_{class_name.lower()}"
        if name != unit:
            settings[f"env.units.{name}"] = _properties_of(unit) | {"class_name": class_name}
        teams[team].append(name)
    return settings


def roster_settings(scenario: Section, subtask: Section) -> dict[str, Any]:
    task = scenario["SubTaskSelection"]
    if "agent_list" in subtask:
        source, settings = "agent_list", _read_roster(subtask["agent_list"], task)
    else:
        source, settings = "HMP's default agent_list", {"env.teams": [list(_DEFAULT_ROSTERS[task]) for _ in range(2)]}
    declared = [convert("N_AGENT_EACH_TEAM", size, int) for size in scenario["N_AGENT_EACH_TEAM"]]
    if declared != (sizes := [len(team) for team in settings["env.teams"]]):
        raise UserError(f"N_AGENT_EACH_TEAM is {declared!s:.60}, but {source} has teams of {sizes}; make them agree")
    return settings
