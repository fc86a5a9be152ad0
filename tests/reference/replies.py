"""Passes the recorded replies through the product's parser."""

import json

from hmp_pl.envs.uhmap.unreal.replies import read_reply
from hmp_pl.envs.uhmap.world import WorldState


def xyz(vector):
    return vector["x"], vector["y"], vector["z"]


def world_from(document):
    """A batch of one world."""
    teams = [agent["agentTeam"] for agent in document["dataArr"]]
    reply = read_reply(json.dumps(document, separators=(",", ":")).encode(), teams)
    world = WorldState.allocate(1, len(teams), len(reply.objects))
    reply.store(world, 0)
    return world
