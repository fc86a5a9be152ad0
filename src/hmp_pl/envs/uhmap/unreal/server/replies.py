"""Writes a reply as the Unreal server does: its keys in its order, no white space, and every number as %.7g."""

import json
import math
from collections.abc import Sequence

from hmp_pl.envs.uhmap.endings import EndReason, wipe_out_word
from hmp_pl.envs.uhmap.levels import PROP_CLASSES, Prop
from hmp_pl.envs.uhmap.native.engine import NativeEngine
from hmp_pl.envs.uhmap.units.classes import Family
from hmp_pl.envs.uhmap.unreal.server.requests import Agent
from hmp_pl.envs.uhmap.world import Event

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
    ',"type":%s,"rSVD1":"%s"}'
)
_OBJECT = (
    f'{{"valid":true,"uId":%d,"className":"%s","location":{_XYZ},"rotation":{_ROTATION},"scale":{_XYZ}'
    ',"velocity":{"x":0,"y":0,"z":0},"hp":-1,"rSVD1":"%s"}'
)
_REPLY = (
    '{"valid":true,"dataArr":[%s],"dataGlobal":{"valid":true,"teamReward":0,"useTeamReward":true,"events":[%s]'
    ',"visibleMatFlatten":[],"disMatFlatten":[],"maxEpisodeStep":%.7g,"timeCnt":%.7g,"time":%.7g,"episodeDone":%s'
    ',"episodeEndReason":"%s","teamWin":%d,"keyObjArr":[%s],"levelName":"%s"'
    ',"distanceMat":{"flat_arr":[%s],"shape":[%d,%d]},"rSVD1":"%s"}}'
)
_WALL_SCALE = (100, 0.01, 10)
_UNIT_EVENTS = {
    Event.DESTROYED: "<Agent>T{team}-{index}<UID>{uid}<Event>Destroyed",
    Event.HIT_WALL: "<Agent>T{team}-{index}<UID>{uid}<Event>AgentSuicide<Team>{team}",
    Event.CAUGHT: "<Event>AgentCaught<Predator>{culprit}<Prey>{uid}",
    Event.IMPACT: "<Event>WaterdropImpact<WaterdropUid>{culprit}<ShipUid>{uid}",
    Event.COLLISION: "<Event>ShipCollision<ShipUid>{uid}",
}


def fill(template: str, numbers: Sequence[float]) -> str:
    """As `template % numbers`, but any number that is not finite becomes the bare token Infinity."""
    if math.isfinite(sum(numbers)):
        return template % tuple(numbers)
    return (template % tuple(number if math.isfinite(number) else math.inf for number in numbers)).replace(
        "inf", "Infinity"
    )


def _team_as_sent(team: int, agents: Sequence[Agent]) -> int:
    """The engine numbers the teams from 0, whatever the client called them."""
    teams = sorted({agent.team for agent in agents})
    return teams[team] if 0 <= team < len(teams) else team


def end_reason_text(engine: NativeEngine, agents: Sequence[Agent]) -> str:
    """Of an episode that has just ended."""
    state = engine.state
    if state.end_reason[0] != EndReason.TEAM_DEAD:
        return state.end_reason_text(0)
    return wipe_out_word(_team_as_sent(state.events[0, state.num_events[0] - 1, 1], agents))


def write_reply(
    engine: NativeEngine | None,
    agents: Sequence[Agent],
    *,
    level: str,
    steps: int,
    seconds: float,
    max_steps: int,
    end_reason: str,
) -> bytes:
    """Without an engine the world is empty."""
    winner = _team_as_sent(engine.state.winner[0], agents) if engine and end_reason else -1
    ending = f"<Event>EndEpisode<EndReason>{end_reason}<WinTeam>{winner}"
    units = events = objects = distances = ""
    if engine is not None:
        units, objects = _units(engine, agents), _objects(engine, agents)
        happened = engine.state.events[0, : engine.state.num_events[0]].tolist()
        texts = (ending if kind == Event.END_EPISODE else _event(engine, agents, kind, uid) for kind, uid in happened)
        events = ",".join(f'"{text}"' for text in texts)
        distances = fill("%.7g," * len(agents) ** 2, engine.state.distances(0).ravel().tolist())[:-1]
    clock = (max_steps, steps, seconds, "true" if end_reason else "false", end_reason, winner)
    return (_REPLY % (units, events, *clock, objects, level, distances, len(agents), len(agents), level)).encode()


def _units(engine: NativeEngine, agents: Sequence[Agent]) -> str:
    state, in_sight, records = engine.state, engine.seen(0) & engine.state.alive[0], []
    arrays = state.alive, state.position, state.velocity, state.yaw, state.hp, engine.units["airspeed"]
    alive, position, velocity, yaw, hp, airspeed = (array[0].tolist() for array in arrays)
    for uid, agent in enumerate(agents):
        name = _NAME % ("true" if alive[uid] else "false", agent.team, agent.index, uid)
        if not alive[uid]:
            records.append(name + "}")
            continue
        unit, scale = agent.unit, (agent.unit.scale,) * 3
        family = unit.unit_class.family
        cooldown = unit.cooldown if family in (Family.COMBAT, Family.CARRIER) else -1
        status = f"{airspeed[uid]:.7g}" if family == Family.PLANE else ""
        body = fill(_BODY, (unit.speed, *position[uid], yaw[uid], *scale, *velocity[uid], hp[uid], cooldown))
        seen = ",".join(map(str, in_sight[uid].nonzero()[0].tolist()))
        records.append(name + body + _REST % (seen, json.dumps(agent.sent_class), status))
    return ",".join(records)


def _objects(engine: NativeEngine, agents: Sequence[Agent]) -> str:
    """The original client fails on more key objects than units."""
    state, records = engine.state, []
    holders = dict(zip(state.flag_object[0].tolist(), state.flag_team[0].tolist(), strict=True))
    places = zip(engine.scenery.objects, state.object_position[0].tolist(), state.object_yaw[0].tolist(), strict=True)
    for index, (item, position, yaw) in enumerate(places):
        scale, status = _WALL_SCALE if item.kind == Prop.WALL else (1, 1, 1), ""
        if (team := holders.get(index)) is not None:
            status = f"Captured By Team {_team_as_sent(team, agents)}" if team >= 0 else "Captured By No Team"
        records.append(_OBJECT % (_FIRST_OBJECT_UID + index, PROP_CLASSES[item.kind], *position, yaw, *scale, status))
    return ",".join(records[: len(agents)])


def _event(engine: NativeEngine, agents: Sequence[Agent], kind: Event, uid: int) -> str:
    culprit = engine.units["culprit"][0, uid]
    return _UNIT_EVENTS[kind].format(team=agents[uid].team, index=agents[uid].index, uid=uid, culprit=culprit)
