"""Writes a reply as the Unreal server does: its keys in its order, no white space, and every number as %.7g."""

import json
import math
from collections.abc import Sequence

from hmp_pl.envs.uhmap.native.engine import NativeEngine
from hmp_pl.envs.uhmap.unreal.server.flags import LEVEL
from hmp_pl.envs.uhmap.unreal.server.requests import Agent
from hmp_pl.envs.uhmap.world import EndReason, Event

_FIRST_OBJECT_UID = 32768
_XYZ = '{"x":%.7g,"y":%.7g,"z":%.7g}'
_ROTATION = '{"pitch":0,"yaw":%.7g,"roll":0}'
_NAME = '{"valid":true,"agentAlive":%s,"agentTeam":%.7g,"indexInTeam":%.7g,"uId":%d'
_BODY = (
    f',"maxMoveSpeed":%.7g,"agentLocation":{_XYZ},"agentRotation":{_ROTATION},"agentScale":{_XYZ}'
    f',"agentVelocity":{_XYZ},"agentHp":%.7g,"weaponCD":%.7g'
)
_REST = (
    ',"previousAction":-1,"availActions":[],"agentPerception":[%s],"reward":0,"isTeamReward":true,"interaction":[]'
    ',"type":%s,"rSVD1":""}'
)
_OBJECT = (
    f'{{"valid":true,"uId":%d,"className":"%s","location":{_XYZ},"rotation":{_ROTATION},"scale":{_XYZ}'
    ',"velocity":{"x":0,"y":0,"z":0},"hp":-1,"rSVD1":""}'
)
_REPLY = (
    '{"valid":true,"dataArr":[%s],"dataGlobal":{"valid":true,"teamReward":0,"useTeamReward":true,"events":[%s]'
    ',"visibleMatFlatten":[],"disMatFlatten":[],"maxEpisodeStep":%.7g,"timeCnt":%.7g,"time":%.7g,"episodeDone":%s'
    f',"episodeEndReason":"%s","teamWin":-1,"keyObjArr":[%s],"levelName":"{LEVEL}"'
    f',"distanceMat":{{"flat_arr":[%s],"shape":[%d,%d]}},"rSVD1":"{LEVEL}"}}}}'
)


def fill(template: str, numbers: Sequence[float]) -> str:
    """As `template % numbers`, but any number that is not finite becomes the bare token Infinity."""
    if math.isfinite(sum(numbers)):
        return template % tuple(numbers)
    return (template % tuple(number if math.isfinite(number) else math.inf for number in numbers)).replace(
        "inf", "Infinity"
    )


def end_reason_text(engine: NativeEngine, agents: Sequence[Agent]) -> str:
    """Of an episode that has just ended. The engine numbers the teams from 0, whatever the client called them."""
    state = engine.state
    if state.end_reason[0] == EndReason.TIME_UP:
        return state.end_reason_text(0)
    teams = sorted({agent.team for agent in agents})
    return f"Team_{teams[state.events[0, state.num_events[0] - 1, 1]]}_AllDead"


def write_reply(
    engine: NativeEngine | None, agents: Sequence[Agent], *, steps: int, seconds: float, max_steps: int, end_reason: str
) -> bytes:
    """Without an engine the world is empty."""
    units = events = objects = distances = ""
    if engine is not None:
        units, objects = _units(engine, agents), _objects(engine, len(agents))
        happened = engine.state.events[0, : engine.state.num_events[0]].tolist()
        events = ",".join(f'"{_event(kind, subject, agents, end_reason)}"' for kind, subject in happened)
        distances = fill("%.7g," * len(agents) ** 2, engine.state.distance[0].ravel().tolist())[:-1]
    clock = (max_steps, steps, seconds, "true" if end_reason else "false", end_reason)
    return (_REPLY % (units, events, *clock, objects, distances, len(agents), len(agents))).encode()


def _units(engine: NativeEngine, agents: Sequence[Agent]) -> str:
    state, num_seen, records = engine.state, engine.units["num_seen"][0].tolist(), []
    alive, position, velocity, yaw, hp = (
        array[0].tolist() for array in (state.alive, state.position, state.velocity, state.yaw, state.hp)
    )
    for uid, agent in enumerate(agents):
        name = _NAME % ("true" if alive[uid] else "false", agent.team, agent.index, uid)
        if not alive[uid]:
            records.append(name + "}")
            continue
        unit, scale = agent.unit, (agent.unit.scale,) * 3
        body = fill(_BODY, (unit.speed, *position[uid], yaw[uid], *scale, *velocity[uid], hp[uid], unit.cooldown))
        seen = ",".join(str(other) for other in engine.seen[0, uid, : num_seen[uid]].tolist() if alive[other])
        records.append(name + body + _REST % (seen, json.dumps(agent.sent_class)))
    return ",".join(records)


def _objects(engine: NativeEngine, num_units: int) -> str:
    """The original client fails on more key objects than units."""
    records = []
    places = zip(engine.state.object_position[0].tolist(), engine.state.object_yaw[0].tolist(), strict=True)
    for index, (position, yaw) in enumerate(places):
        is_marker = index == engine.marker
        kind, scale = ("KeyObjDecoration_C", (1, 1, 1)) if is_marker else ("KillZoneInvisible_C", (100, 0.01, 10))
        records.append(_OBJECT % (_FIRST_OBJECT_UID + index, kind, *position, yaw, *scale))
    return ",".join(records[:num_units])


def _event(kind: int, subject: int, agents: Sequence[Agent], end_reason: str) -> str:
    if kind == Event.END_EPISODE:
        return f"<Event>EndEpisode<EndReason>{end_reason}<WinTeam>-1"
    agent = agents[subject]
    what = "Destroyed" if kind == Event.DESTROYED else f"AgentSuicide<Team>{agent.team}"
    return f"<Agent>T{agent.team}-{agent.index}<UID>{subject}<Event>{what}"
