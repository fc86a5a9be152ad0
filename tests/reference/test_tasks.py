"""Observations, rewards, rosters and the action table against the original Unreal-MAP client."""

import json

import numpy as np
import pytest

from hmp_pl.envs.uhmap.task.actions import ActionTable
from hmp_pl.envs.uhmap.units.commands import parse_command
from tests.envs.uhmap.desk import Desk
from tests.envs.uhmap.tasks import task_settings
from tests.reference.replies import world_from, xyz
from tests.reference.vectors import load_arrays, load_json

FILES = {"uhmap_adversial": "task_adversial", "uhmap_large_scale": "task_largescale"}
VECTORS = {task: load_json(f"{stem}.json") for task, stem in FILES.items()}
CASES = [pytest.param(task, case, id=f"{task}-{case['name']}") for task in FILES for case in VECTORS[task]["cases"]]


@pytest.mark.parametrize(("task", "case"), CASES)
def test_observation(task, case):
    world = world_from(case["reply"])
    sight = {"shuffle": False, "absolute_ids": True, "objects": min(world.object_yaw.size, 1)}
    desk = Desk(task_settings(task, observation=sight), world)

    dense = np.concatenate([desk.observe(team).dense()[0] for team in (0, 1)])

    np.testing.assert_array_equal(dense, load_arrays(f"{FILES[task]}_obs.npz")[case["name"]], strict=True)


@pytest.mark.parametrize(("task", "case"), CASES)
def test_reward_and_result(task, case):
    settings, world = task_settings(task), world_from(case["reply"])

    reward, ranking = Desk(settings, world).judge()

    assert reward[0] == pytest.approx(case["reward"] or [0, 0], abs=1e-5)
    assert ranking.tolist() == ([case["team_ranking"]] if case["done"] else [])
    assert [world.end_reason_text(index) for index in range(len(ranking))] == (
        [case["end_reason"]] if case["done"] else []
    )


@pytest.mark.parametrize("task", FILES)
def test_units_are_those_of_the_reset_request(task):
    roster = task_settings(task).roster()
    requested = json.loads(VECTORS[task]["reset_request"])["AgentSettingArray"]

    for uid, (unit, sent) in enumerate(zip(roster.units, requested, strict=True)):
        ours = {
            "UID": uid,
            "AgentTeam": roster.team[uid],
            "IndexInTeam": roster.index_in_team[uid],
            "ClassName": unit.class_name,
            "MaxMoveSpeed": unit.speed,
            "ExplodeDmg": unit.damage,
            "WeaponCD": unit.cooldown,
            "DodgeProb": unit.dodge,
            "PerceptionRange": unit.perception_range,
            "GuardRange": unit.guard_range,
            "FireRange": unit.fire_range,
            "AgentScale": dict.fromkeys("xyz", unit.scale),
            "RSVD2": f"-InitAct=ActionSet2::{unit.initial_order}",
        }
        assert ours == {key: sent[key] for key in ours}
        assert unit.hp[0] <= sent["AgentHp"] <= unit.hp[1]


@pytest.mark.parametrize("task", FILES)
def test_a_spawn_is_that_of_the_reset_request_up_to_a_turn(task):
    settings = task_settings(task)
    requested = json.loads(VECTORS[task]["reset_request"])["AgentSettingArray"]
    sent = np.array([xyz(agent["InitLocation"]) for agent in requested])

    spawn = Desk(settings).spawn

    ours, theirs = (places[:, 0] + 1j * places[:, 1] for places in (spawn.position[0], sent))
    turn = theirs[0] / ours[0]
    assert abs(turn) == pytest.approx(1)
    assert ours * turn == pytest.approx(theirs)
    assert spawn.position[0, :, 2].tolist() == sent[:, 2].tolist()
    assert spawn.yaw[0].tolist() == [agent["InitRotator"]["yaw"] for agent in requested]


def test_action_table():
    expected, roster = load_json("wire.json")["action_table"], task_settings().roster()
    table = ActionTable("combat", roster, 0, masked=True)
    commands = Desk(task_settings(), num_envs=table.size).orders(0, actions=np.arange(table.size)[:, None])

    for agent, unit in enumerate(roster.units[roster.members[0]]):
        strings, available = expected[unit.class_name]["strings"], expected[unit.class_name]["available"]
        assert table.available[agent].tolist() == available
        sent = list(zip(commands.verb[:, agent], commands.argument[:, agent], strict=True))
        assert sent == [parse_command(text, roster.uids)[:2] for text in strings]
        for action in np.flatnonzero(available):
            assert f"ActionSet2::{table.head.names[action]}" == strings[action]
