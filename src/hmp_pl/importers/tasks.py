"""HMP's tasks and their spawn rules, and the task files of ours that stand for them."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

import yaml
from omegaconf import OmegaConf

from hmp_pl.envs.uhmap.classes import UNIT_CLASSES, Family, Role

ISLAND, WATERDROP, BREAKING_BAD = "UhmapJustAnIsland", "UhmapWaterdrop", "UhmapBreakingBad"

Rule = Mapping[str, str]  # for each class that it may spawn, the unit of ours that has the properties it gives


@dataclass(frozen=True)
class Task:
    env: str
    rules: Mapping[str, Rule]  # by `init_fn_name`
    roster: tuple[str, ...] = ()  # each team's by default, where that is not the task file's
    grid_size: int | None = None  # the team size that its grid is laid out for, whatever the real one

    @property
    def file(self) -> dict[str, Any]:
        return _read_task_file(self.env)


@functools.cache
def _read_task_file(name: str) -> Any:
    """Merged over those that it builds on, with its references unresolved."""
    content = yaml.safe_load((resources.files("hmp_pl.conf") / "env" / f"{name}.yaml").read_text(encoding="utf-8"))
    bases = [_read_task_file(base) for base in content.pop("defaults", ()) if base != "_self_"]
    return OmegaConf.to_container(OmegaConf.merge(*bases, content))


def _fighters(unit: str, *, flies: bool = False) -> dict[str, str]:
    return {
        name: unit
        for name, kind in UNIT_CLASSES.items()
        if (kind.family, kind.role, kind.flies) == (Family.COMBAT, Role.NONE, flies)
    }


def _siege(unit: str) -> dict[str, Rule]:
    turrets = dict.fromkeys(("Lv3_DefenceTower", "Lv3_DefenceTank"), unit)
    return {"init_attack": _fighters("attacker"), "init_defence": turrets}


_AIR = {"init_air": _fighters("drone", flies=True)}
_LARGE_SCALE = _AIR | {"init_ground": _fighters("missile") | {"RLA_CAR_Laser": "laser"}}
_TEN_CARS = ("laser", "missile") * 5
_PLANES = {"init_air": {"PlaneAgent": "lead"}}

DEMONSTRATIONS = {  # of the island, by `DemoType`
    "AirShow": Task("uhmap_just_an_island", _PLANES),
    "AirAttack": Task("uhmap_just_an_island_attack", _PLANES | {"init_target": {"commander": "post_0"}}),
}
TASKS = {
    "UhmapAdversial": Task(
        "uhmap_adversial", _AIR | {"init_ground": _fighters("missile"), "init_ground_tank": _fighters("laser")}
    ),
    "UhmapLargeScale": Task("uhmap_large_scale", _LARGE_SCALE, _TEN_CARS),
    "UhmapHuge": Task("uhmap_huge", _LARGE_SCALE, _TEN_CARS),
    "UhmapPreyPredator": Task("uhmap_prey_predator", {"init_ground": {"Prey": "prey", "Predator": "predator"}}),
    "UhmapIntercept": Task(
        "uhmap_intercept", {f"init_{unit}": {unit.title(): unit} for unit in ("landmark", "defender", "attacker")}
    ),
    WATERDROP: Task("uhmap_waterdrop", {"init_ship": {"Ship": "ship"}, "init_waterdrop": {"Waterdrop": "drop"}}),
    "UhmapAttackPost": Task("uhmap_attack_post", _siege("tower"), grid_size=8),
    "UhmapEscape": Task("uhmap_escape", _siege("tank")),
    "UhmapCarrier": Task(
        "uhmap_carrier", {"init_carrier": {"Carrier": "carrier"}, "init_drone": {"SmallDrone": "drone"}}
    ),
    "UhmapFormation": Task("uhmap_formation", {"init_drone": {"Lv3_MomentumAgentWithHp": "flyer"}}),
    "UhmapFlagCapture": Task("uhmap_flag_capture", {"init_drone": {"Lv3_MomentumAgentWithHp": "heavy"}}),
    "UhmapReproduce": Task("uhmap_reproduce", {"init_attack": {"DummyAgent": "ball"}}),
    BREAKING_BAD: Task("uhmap_breaking_bad", {}),
    ISLAND: DEMONSTRATIONS["AirShow"],
}
