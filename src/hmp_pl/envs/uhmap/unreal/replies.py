"""Reads a server's reply. Nothing reaches a world's arrays until all of it has passed its checks."""

import json
import re
from array import array
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.endings import END_WORDS, EndReason, wipe_out_word
from hmp_pl.envs.uhmap.levels import PROP_CLASSES, Prop
from hmp_pl.envs.uhmap.unreal._numbers import read_numbers
from hmp_pl.envs.uhmap.unreal.framing import WireError
from hmp_pl.envs.uhmap.world import Event, WorldState

_MATRIX_KEY = b'"flat_arr"'
_ARRAY_OPENS = re.compile(rb"\s*:\s*\[")
_EVENT_FIELD = re.compile(r"<([^<>]*)>([^<>]*)")
_UNIT_EVENTS = {  # each with the key that holds its subject
    "Destroyed": (Event.DESTROYED, "UID"),
    "AgentSuicide": (Event.HIT_WALL, "UID"),
    "AgentCaught": (Event.CAUGHT, "Prey"),
    "WaterdropImpact": (Event.IMPACT, "ShipUid"),
    "ShipCollision": (Event.COLLISION, "ShipUid"),
}
_FLAG_CLASS = PROP_CLASSES[Prop.FLAG]
_DEAD_ROW = (0.0,) * 10
_LARGEST = 1e15  # beyond any real value, and its square still fits a float32


@dataclass(frozen=True)
class Reply:
    units: Array  # [unit, 10]: position, velocity, yaw, hit points, top speed, alive; all zero for the dead
    objects: Array  # [object, 7]: position, velocity, yaw
    flags: list[tuple[int, int]]  # the index among the objects, and the holder's team or -1
    distance: Array  # [unit, unit]
    events: list[tuple[Event, int]]
    steps: int
    seconds: float
    end_reason: EndReason
    winner: int

    def store(self, state: WorldState, world: int) -> None:
        """Key objects beyond those that `state` has room for are left out."""
        units, objects = self.units, self.objects[: state.object_yaw.shape[1]]
        state.position[world], state.velocity[world] = units[:, :3], units[:, 3:6]
        state.yaw[world], state.hp[world], state.max_speed[world], state.alive[world] = units.T[6:]
        state.distance[world] = self.distance
        shown = (world, slice(len(objects)))
        state.object_position[shown], state.object_velocity[shown] = objects[:, :3], objects[:, 3:6]
        state.object_yaw[shown] = objects[:, 6]
        for column, flag in zip(range(state.flag_team.shape[1]), self.flags, strict=False):
            state.flag_object[world, column], state.flag_team[world, column] = flag
        if self.events:
            state.events[world, : len(self.events)] = self.events
        state.num_events[world], state.steps[world] = len(self.events), self.steps
        state.end_reason[world], state.winner[world] = self.end_reason, self.winner


def read_reply(text: bytes, teams: list[int], endings: Collection[EndReason] = (EndReason.TIME_UP,)) -> Reply:
    """`teams` gives the team of each UID, and `endings` the ways in which the task can end, besides a wipe-out.

    Raises `WireError` for anything that is not a reply about those units.
    """
    distance = np.empty((len(teams), len(teams)), np.float32)
    rest = _cut_out_matrix(text, distance)
    try:
        document = _load(rest or text)
        records, shared = document["dataArr"], document["dataGlobal"]
        if len(records) != len(teams):
            raise WireError(f"the reply lists {len(records)} units instead of {len(teams)}")
        if document["valid"] is not True:
            raise WireError("the reply is marked as not valid")
        if rest is None:
            raise WireError(f"the reply's distance matrix is not {distance.size} numbers")
        numbers = array("f", _unit_numbers(records, teams) + _object_numbers(shared["keyObjArr"]))
        events, end_reason, winner = _read_events(shared["events"], teams, endings)
        flags = _read_flags(shared["keyObjArr"], teams)
        steps, seconds, done = shared["timeCnt"], float(shared.get("time", 0)), shared["episodeDone"]
    except KeyError as error:
        raise WireError(f"the reply lacks {error}") from None
    except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise WireError(f"the reply is malformed: {error!s:.100}") from None
    values = np.frombuffer(numbers, np.float32)
    if not np.abs(values).max() < _LARGEST:
        raise WireError("the reply holds an infinite or absurd number")
    if type(steps) is not int or not 0 <= steps < 2**31:
        raise WireError(f"the reply's timeCnt is {steps!r:.40}")
    if done is not (end_reason != EndReason.RUNNING):
        raise WireError("the reply's episodeDone and its events disagree")
    split = len(teams) * len(_DEAD_ROW)
    units, objects = values[:split].reshape(len(teams), -1), values[split:].reshape(-1, 7)
    return Reply(units, objects, flags, distance, events, steps, seconds, end_reason, winner)


def _cut_out_matrix(text: bytes, distance: Array) -> bytes | None:
    """The text with an empty matrix, so that the JSON parser need not make an object of each number."""
    key = text.find(_MATRIX_KEY)
    opening = _ARRAY_OPENS.match(text, key + len(_MATRIX_KEY)) if key >= 0 else None
    if opening is None or (end := read_numbers(text, opening.end(), distance.reshape(-1))) < 0:
        return None
    return text[: opening.end()] + text[end:]


def _load(text: bytes) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        # A server prints any non-finite number as a bare Infinity, perhaps in a field that we never read.
        return json.loads(text.decode())


def _unit_numbers(records: list[dict[str, Any]], teams: list[int]) -> list[float]:
    numbers: list[float] = []
    for uid, record in enumerate(records):
        if record["uId"] != uid or record["agentTeam"] != teams[uid]:
            raise WireError(f"record {uid} of the reply is not that of unit {uid} of team {teams[uid]}")
        if (alive := record["agentAlive"]) is True:
            at, speed = record["agentLocation"], record["agentVelocity"]
            numbers += (at["x"], at["y"], at["z"], speed["x"], speed["y"], speed["z"])
            numbers += (record["agentRotation"]["yaw"], record["agentHp"], record["maxMoveSpeed"], 1.0)
        elif alive is False:
            numbers += _DEAD_ROW
        else:
            raise WireError(f"the reply's agentAlive of unit {uid} is {alive!r:.40}")
    return numbers


def _object_numbers(records: list[dict[str, Any]]) -> list[float]:
    numbers: list[float] = []
    for record in records:
        at, speed = record["location"], record["velocity"]
        numbers += (at["x"], at["y"], at["z"], speed["x"], speed["y"], speed["z"], record["rotation"]["yaw"])
    return numbers


def _read_flags(records: list[dict[str, Any]], teams: list[int]) -> list[tuple[int, int]]:
    flags = []
    for index, record in enumerate(records):
        if record.get("className") == _FLAG_CLASS:
            statuses = {f"Captured By Team {team}": team for team in set(teams)}
            flags.append((index, statuses.get(record["rSVD1"], -1)))
    return flags


def _read_events(
    texts: list[str], teams: list[int], endings: Collection[EndReason]
) -> tuple[list[tuple[Event, int]], EndReason, int]:
    """The events that a task knows, up to the episode's end; why it ended; and the winner named."""
    events: dict[tuple[bool, int], tuple[Event, int]] = {}
    for text in texts:
        fields = dict(_EVENT_FIELD.findall(text))
        if fields["Event"] == "EndEpisode":
            word, winner = fields["EndReason"], int(fields["WinTeam"])
            known = {END_WORDS[reason]: (reason, winner) for reason in endings}
            known |= {wipe_out_word(team): (EndReason.TEAM_DEAD, team) for team in set(teams)}
            if word not in known or (winner != -1 and winner not in teams):
                raise WireError(f"the reply's event {text!r:.100} is not an end that this task has")
            end_reason, subject = known[word]
            return [*events.values(), (Event.END_EPISODE, subject)], end_reason, winner
        if fields["Event"] in _UNIT_EVENTS:
            kind, key = _UNIT_EVENTS[fields["Event"]]
            if not 0 <= (uid := int(fields[key])) < len(teams):
                raise WireError(f"the reply's event {text!r:.100} names no unit")
            events.setdefault((kind == Event.DESTROYED, uid), (kind, uid))  # a unit dies once, of one cause
    return list(events.values()), EndReason.RUNNING, -1
