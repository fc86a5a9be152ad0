"""Turns a server's reply into the arrays that the tasks read."""

import re

from hmp_pl.envs.uhmap.world import EndReason, Event, WorldState


def xyz(vector):
    return vector["x"], vector["y"], vector["z"]


def world_from(reply):
    """A batch of one world."""
    agents, shared = reply["dataArr"], reply["dataGlobal"]
    world = WorldState.allocate(1, len(agents), len(shared["keyObjArr"]))
    for agent in agents:
        if agent["agentAlive"]:
            at = (0, agent["uId"])
            world.alive[at], world.hp[at], world.max_speed[at] = True, agent["agentHp"], agent["maxMoveSpeed"]
            world.position[at], world.velocity[at] = xyz(agent["agentLocation"]), xyz(agent["agentVelocity"])
            world.yaw[at] = agent["agentRotation"]["yaw"]
    world.distance.flat = shared["distanceMat"]["flat_arr"]
    for index, item in enumerate(shared["keyObjArr"]):
        world.object_position[0, index], world.object_velocity[0, index] = xyz(item["location"]), xyz(item["velocity"])
        world.object_yaw[0, index] = item["rotation"]["yaw"]
    world.steps[0], world.winner[0], world.num_events[0] = shared["timeCnt"], -1, len(shared["events"])
    for index, text in enumerate(shared["events"]):
        world.events[0, index] = _read_event(dict(re.findall(r"<(\w+)>([^<]*)", text)), world)
    return world


def _read_event(fields, world):
    if fields["Event"] != "EndEpisode":
        return {"Destroyed": Event.DESTROYED, "AgentSuicide": Event.HIT_WALL}[fields["Event"]], int(fields["UID"])
    wiped_out = re.fullmatch(r"Team_(\d+)_AllDead", fields["EndReason"])
    world.end_reason[0] = EndReason.TEAM_DEAD if wiped_out else EndReason.TIME_UP
    world.winner[0] = int(fields["WinTeam"])
    return Event.END_EPISODE, int(wiped_out[1]) if wiped_out else -1
