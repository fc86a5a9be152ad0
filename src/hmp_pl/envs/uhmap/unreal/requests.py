"""Writes the client's requests, with the original client's keys in its order."""

import json
from typing import Any

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.commands import AT_POINT, DIRECTIONS, IDLE_WORDS, PREFIX, TRAVEL_VERBS, Commands, Verb
from hmp_pl.envs.uhmap.roster import Roster
from hmp_pl.envs.uhmap.world import Spawn

_COLOURS = ("(R=0,G=1,B=0,A=1)", "(R=0,G=0,B=1,A=1)")
_TRAVEL_WORDS = {int(verb): word for word, verb in TRAVEL_VERBS.items()}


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


class RequestWriter:
    def __init__(self, roster: Roster, max_steps: int) -> None:
        self._roster, self._max_steps = roster, max_steps
        names = [f"T{team}-{index}" for team, index in zip(roster.team, roster.index_in_team, strict=True)]
        choices = {
            ("Idle", Verb.IDLE): IDLE_WORDS,
            ("SpecificAttacking", Verb.ATTACK): names,
            **dict.fromkeys(TRAVEL_VERBS.items(), DIRECTIONS),
        }
        self._orders = {
            (int(verb), index): f"{PREFIX}{word};{argument}"
            for (word, verb), arguments in choices.items()
            for index, argument in enumerate(arguments)
        }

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
            "Color": _COLOURS[team],
            "RSVD1": unit.rings,
            "RSVD2": f"-InitAct={PREFIX}{unit.initial_order.removeprefix(PREFIX)}",
            "InitRotator": {"pitch": 0, "roll": 0, "yaw": yaw},
        }

    def step(self, commands: Commands, world: int) -> bytes:
        pairs = zip(commands.verb[world].tolist(), commands.argument[world].tolist(), strict=True)
        known = self._orders.get
        orders = [known(pair) or _other_order(*pair, commands.point, world, uid) for uid, pair in enumerate(pairs)]
        return (_STEP % '", "'.join(orders)).encode()


def _other_order(verb: int, argument: int, points: Array, world: int, uid: int) -> str:
    if argument == AT_POINT and verb in _TRAVEL_WORDS:
        x, y, z = points[world, uid].tolist()
        return f"{PREFIX}{_TRAVEL_WORDS[verb]};X={x:f} Y={y:f} Z={z:f}"
    return f"{PREFIX}N/A;N/A"
