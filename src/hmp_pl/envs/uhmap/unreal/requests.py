"""Writes the client's requests, with the original client's keys in its order."""

import json
from typing import Any

from hmp_pl.envs.uhmap.units.classes import UNIT_CLASSES, Family
from hmp_pl.envs.uhmap.units.commands import KEEP_ORDER, KEYWORDS, Commands, Verb, format_command, without_prefix
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.world import Spawn

_COLOURS = ("(R=0,G=1,B=0,A=1)", "(R=0,G=0,B=1,A=1)", "(R=1,G=0,B=0,A=1)", "(R=1,G=1,B=0,A=1)")
# The one way to say nothing that every class survives: ActionSet4 has no such word.
_NO_ORDER = f"ActionSet2::{KEEP_ORDER}"
_PLANE_OPTIONS = "-maxAcc=10 -numMissile=5"


def _request(command: str, before: dict[str, Any], after: dict[str, Any]) -> bytes:
    fields = {"valid": True, "DataCmd": command, **before, "TimeStep": 0, "Actions": None, **after}
    # A server answers invalid JSON as if all were well, so a NaN must stop here.
    return json.dumps(fields, allow_nan=False).encode()


# Orders need no escaping, so joining them is enough, and quicker than the JSON encoder.
_STEP = _request("step", {}, {"StringActions": ["%s"]}).decode()


def _xyz(x: float = 0, y: float = 0, z: float = 0) -> dict[str, float]:
    return {"x": x, "y": y, "z": z}


def end_request(max_steps: int) -> bytes:
    return _request("end_unreal_engine", {"TimeStepMax": max_steps}, {})


class _Phrasebook:
    """Words the orders of one class. It sends nothing that the class does not take, which could kill a server."""

    def __init__(self, class_name: str, unit_names: list[str]) -> None:
        self._class, self._names = UNIT_CLASSES[class_name], unit_names
        choices = {verb: unit_names if verb == Verb.ATTACK else KEYWORDS.get(verb, ()) for verb in self._class.verbs}
        pairs = [(int(verb), index) for verb, words in choices.items() for index in range(len(words))]
        self.known = {pair: self.word(*pair, [0, 0, 0]) for pair in [(int(Verb.KEEP), 0), *pairs]}

    def word(self, verb: int, argument: int, point: list[float]) -> str:
        taken = verb in self._class.verbs
        order = format_command(Verb(verb), argument, point, self._names) if taken else KEEP_ORDER
        return _NO_ORDER if order == KEEP_ORDER else f"ActionSet{self._class.action_set}::{order}"


class RequestWriter:
    def __init__(self, roster: Roster, max_steps: int) -> None:
        self._roster, self._max_steps = roster, max_steps
        books = {name: _Phrasebook(name, roster.names) for name in {unit.class_name for unit in roster.units}}
        self._books = [books[unit.class_name] for unit in roster.units]
        self._options = [(self._class_options(uid), self._first_order(uid)) for uid in range(len(roster))]

    def _class_options(self, uid: int) -> str:
        unit = self._roster.units[uid]
        values: dict[str, object] = {
            name: f"{value:f}".rstrip("0").rstrip(".")
            for name, value in (
                ("LaserDmg", unit.laser_damage),
                ("CatchRange", unit.catch_range),
                ("RestoreHpSpeed", unit.heal_per_tick),
            )
            if value is not None
        }
        if (carrier := self._roster.carrier_of(uid)) is not None:
            values |= {"CarrierName": f"T{self._roster.team[uid]}-{carrier}", "NumDrone": self._roster.berths(uid)}
        words = [unit.rings, *(f"-{name}={value}" for name, value in values.items())]
        return " ".join([*words, _PLANE_OPTIONS if unit.unit_class.family == Family.PLANE else ""]).strip()

    def _first_order(self, uid: int) -> str:
        unit = self._roster.units[uid]
        # A docked drone would not hear its own set.
        action_set = 2 if unit.unit_class.family == Family.CARRIER else unit.unit_class.action_set
        order = without_prefix(unit.initial_order)
        return "" if order.startswith("N/A") else f"-InitAct=ActionSet{action_set}::{order}"

    def reset(self, spawn: Spawn, row: int) -> bytes:
        starts = zip(spawn.position[row].tolist(), spawn.yaw[row].tolist(), spawn.hp[row].tolist(), strict=True)
        agents = [self._agent(uid, *start) for uid, start in enumerate(starts)]
        return _request(
            "reset", {"NumAgents": len(agents), "AgentSettingArray": agents, "TimeStepMax": self._max_steps}, {}
        )

    def _agent(self, uid: int, position: list[float], yaw: float, hp: float) -> dict[str, Any]:
        unit, team = self._roster.units[uid], int(self._roster.team[uid])
        return {
            "ClassName": unit.class_name,
            "DebugAgent": False,
            "AgentTeam": team,
            "IndexInTeam": int(self._roster.index_in_team[uid]),
            "UID": uid,
            "MaxMoveSpeed": unit.speed,
            "InitLocation": _xyz(*position),
            "InitRotation": _xyz(),
            "AgentScale": _xyz(unit.scale, unit.scale, unit.scale),
            "InitVelocity": _xyz(),
            "AgentHp": hp,
            "WeaponCD": unit.cooldown,
            "IsTeamReward": True,
            "Type": "",
            "DodgeProb": unit.dodge,
            "ExplodeDmg": unit.damage,
            "FireRange": unit.fire_range,
            "GuardRange": unit.guard_range,
            "PerceptionRange": unit.perception_range,
            "Color": _COLOURS[team % len(_COLOURS)],
            "RSVD1": self._options[uid][0],
            "RSVD2": self._options[uid][1],
            "InitRotator": {"pitch": 0, "roll": 0, "yaw": yaw},
        }

    def step(self, commands: Commands, world: int) -> bytes:
        pairs = zip(commands.verb[world].tolist(), commands.argument[world].tolist(), strict=True)
        orders = [
            book.known.get(pair) or book.word(*pair, commands.point[world, uid].tolist())
            for uid, (book, pair) in enumerate(zip(self._books, pairs, strict=True))
        ]
        return (_STEP % '", "'.join(orders)).encode()
