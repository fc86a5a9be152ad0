"""Reads a server's reply. Nothing reaches a world's arrays until all of it has passed its checks."""

import json
import re
from array import array
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from hmp_pl.envs.protocol import Array
from hmp_pl.envs.uhmap.unreal._numbers import read_numbers
from hmp_pl.envs.uhmap.unreal.framing import WireError
from hmp_pl.envs.uhmap.world import EndReason, Event, WorldState

_MATRIX_KEY = b'"flat_arr"'
_ARRAY_OPENS = re.compile(rb"\s*:\s*\[")
_EVENT_FIELD = re.compile(r"<([^<>]*)>([^<>]*)")
_UNIT_EVENTS = {"Destroyed": Event.DESTROYED, "AgentSuicide": Event.HIT_WALL}
_DEAD_ROW = (0.0,) * 10
_LARGEST = 1e15  # beyond any real value, and its square still fits a float32


@dataclass(frozen=True)
class Reply:
    units: Array  # [unit, 10]: position, velocity, yaw, hit points, top speed, alive; all zero for the dead
    objects: Array  # [object, 7]: position, velocity, yaw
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
        if self.events:
            state.events[world, : len(self.events)] = self.events
        state.num_events[world], state.steps[world] = len(self.events), self.steps
        state.end_reason[world], state.winner[world] = self.end_reason, self.winner


def read_reply(text: bytes, teams: list[int]) -> Reply:
    """`teams` gives the team of each UID. Raises `WireError` for anything that is not a reply about those units."""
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
        events, end_reason, winner = _read_events(shared["events"], teams)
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
    return Reply(units, objects, distance, events, steps, seconds, end_reason, winner)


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


def _read_events(texts: list[str], teams: list[int]) -> tuple[list[tuple[Event, int]], EndReason, int]:
    """The events that a battle knows, up to the episode's end; why it ended; and the winner named."""
    events: list[tuple[Event, int]] = []
    for text in texts:
        fields = dict(_EVENT_FIELD.findall(text))
        if fields["Event"] == "EndEpisode":
            reason, winner = fields["EndReason"], int(fields["WinTeam"])
            wiped_out = {f"Team_{team}_AllDead": team for team in teams}.get(reason, -1)
            if (wiped_out < 0 and reason != "TimeMaxCntReached") or (winner != -1 and winner not in teams):
                raise WireError(f"the reply's event {text!r:.100} is not an end that this task has")
            end_reason = EndReason.TIME_UP if wiped_out < 0 else EndReason.TEAM_DEAD
            return [*events, (Event.END_EPISODE, wiped_out)], end_reason, winner
        if kind := _UNIT_EVENTS.get(fields["Event"]):
            if not 0 <= (uid := int(fields["UID"])) < len(teams):
                raise WireError(f"the reply's event {text!r:.100} names no unit")
            if (kind, uid) not in events:  # a unit dies once
                events.append((kind, uid))
    return events, EndReason.RUNNING, -1
