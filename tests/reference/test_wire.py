"""Our frames, requests and reading of replies against the original Unreal-MAP client's."""

import json
import re

import numpy as np
import pytest

from hmp_pl.envs.uhmap.native.assumptions import Assumptions
from hmp_pl.envs.uhmap.task.actions import ActionTable
from hmp_pl.envs.uhmap.unreal.framing import TERMINATOR, FrameReader, encode_frame
from hmp_pl.envs.uhmap.unreal.replies import read_reply
from hmp_pl.envs.uhmap.unreal.requests import RequestWriter, end_request
from hmp_pl.envs.uhmap.unreal.server.simulation import Simulation
from hmp_pl.envs.uhmap.world import Spawn
from tests.envs.uhmap.desk import Desk
from tests.envs.uhmap.tasks import task_settings
from tests.reference.replies import world_from, xyz
from tests.reference.vectors import load_json

WIRE = load_json("wire.json")
ROSTER = task_settings().roster()


def test_terminator():
    assert TERMINATOR.hex() == WIRE["frame_terminator_hex"]


@pytest.mark.parametrize("message", ["step_request", "step_reply"])
def test_frames(message):
    text = WIRE[message].encode()

    assert FrameReader().feed(bytes.fromhex(WIRE[f"{message}_frame_hex"])) == text
    assert FrameReader().feed(encode_frame(text)) == text


@pytest.mark.parametrize(
    ("task", "file"),
    [
        ("uhmap_adversial", "wire.json"),
        ("uhmap_adversial", "task_adversial.json"),
        ("uhmap_large_scale", "task_largescale.json"),
    ],
)
def test_reset_request_has_the_same_keys_order_and_values(task, file):
    expected = load_json(file)["reset_request"]
    sent = json.loads(expected)
    drawn = [(xyz(a["InitLocation"]), a["InitRotator"]["yaw"], a["AgentHp"]) for a in sent["AgentSettingArray"]]
    spawn = Spawn(*(np.array([column]) for column in zip(*drawn, strict=True)), seed=np.zeros(1, np.uint64))

    ours = RequestWriter(task_settings(task).roster(), sent["TimeStepMax"]).reset(spawn, 0)

    assert json.loads(ours, object_pairs_hook=list) == json.loads(expected, object_pairs_hook=list)


def test_step_request_of_a_learner_and_a_script():
    desk = Desk(task_settings(), world_from(json.loads(WIRE["reset_reply"])))
    desk.orders(0, actions=WIRE["step_team0_action_ids"])
    desk.orders(1, "lined_attack")

    ours = RequestWriter(ROSTER, 125).step(desk.commands, 0).decode()

    # Upstream's script names a target by UID and its learners by team and index. We always use the second form.
    expected = WIRE["step_request"].replace("UID-", "T0-")
    number = r"(?<==)-?[\d.]+"
    assert re.sub(number, "#", ours) == re.sub(number, "#", expected)
    np.testing.assert_array_equal(*(np.float32(re.findall(number, text)) for text in (ours, expected)))


def test_action_strings():
    table, writer = ActionTable("combat", ROSTER, 0, masked=True), RequestWriter(ROSTER, 125)
    desk = Desk(task_settings(), num_envs=table.size)  # one world for each action
    desk.orders(0, actions=np.arange(table.size)[:, None])

    sent = [json.loads(writer.step(desk.commands, action))["StringActions"] for action in range(table.size)]

    for uid, unit in enumerate(ROSTER.units[:10]):
        assert [strings[uid] for strings in sent] == WIRE["action_table"][unit.class_name]["strings"]


def test_end_request():
    assert end_request(125).decode() == WIRE["end_request"]


@pytest.mark.parametrize("message", ["reset_reply", "step_reply"])
def test_reading_a_reply(message):
    expected = json.loads(WIRE[message])
    shared = expected["dataGlobal"]

    reply = read_reply(WIRE[message].encode(), ROSTER.team.tolist())

    rows = [
        [*xyz(a["agentLocation"]), *xyz(a["agentVelocity"]), a["agentRotation"]["yaw"], a["agentHp"], a["maxMoveSpeed"]]
        for a in expected["dataArr"]
    ]
    np.testing.assert_array_equal(reply.units[:, :9], np.float32(rows))
    np.testing.assert_array_equal(reply.distance.ravel(), np.float32(shared["distanceMat"]["flat_arr"]))
    np.testing.assert_array_equal(reply.objects[:, :3], np.float32([xyz(o["location"]) for o in shared["keyObjArr"]]))
    assert reply.steps == shared["timeCnt"]


def test_our_server_answers_the_original_client_with_every_key_in_order(caplog):
    simulation = Simulation(step_seconds=0.5, seed=0, assumptions=Assumptions())

    for name in ("reset", "step"):
        ours, theirs = (
            json.loads(simulation.answer(WIRE[f"{name}_request"].encode())),
            json.loads(WIRE[f"{name}_reply"]),
        )

        assert list(ours) == list(theirs)
        assert list(ours["dataGlobal"]) == list(theirs["dataGlobal"])
        assert list(ours["dataGlobal"]["keyObjArr"][0]) == list(theirs["dataGlobal"]["keyObjArr"][0])
        assert ours["dataGlobal"]["timeCnt"] == theirs["dataGlobal"]["timeCnt"]
        for record, expected in zip(ours["dataArr"], theirs["dataArr"], strict=True):
            assert [key for key in record if key != "agentPerception"] == list(expected)
            for key in ("uId", "agentTeam", "indexInTeam", "type", "agentHp", "weaponCD", "maxMoveSpeed", "agentScale"):
                assert record[key] == expected[key]
    simulation.answer(WIRE["end_request"].encode())
    assert simulation.asked_to_exit
    assert not caplog.records
