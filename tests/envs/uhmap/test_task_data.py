"""Layouts, action tables, rewards and results, as the task files state them."""

import numpy as np
import pytest

from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.world import Event
from hmp_pl.errors import UserError
from tests.envs.uhmap.desk import Desk
from tests.envs.uhmap.tasks import everyone, make_env, scripted, task_settings


def spawns(task, count=1):
    return Desk(task_settings(f"uhmap_{task}"), num_envs=count).spawn


@pytest.mark.parametrize(
    ("task", "uid", "place"),
    [
        ("attack_post", 1, (7833.33, 4470, 500)),
        ("attack_post", 6, (10_000, -1490, 500)),
        ("escape", 4, (3649.36, -1717.56, 500)),
        ("escape", 11, (-3478.35, -2729.79, 338.75)),
        ("intercept", 4, (100, 4000, 500)),
        ("waterdrop", 11, (2000, 200, 500)),
        ("breaking_bad", 4, (1000, 0, 500)),
        ("reproduce", 43, (-280, -1091.19, 1220)),
        ("just_an_island", 6, (-58_000, 35_000, 6000)),
        ("just_an_island_attack", 12, (-72_000, -196_000, 3000)),
    ],
)
def test_fixed_places(task, uid, place):
    assert spawns(task).position[0, uid] == pytest.approx(place, abs=0.01)


def test_a_spread_is_drawn_for_each_unit_and_episode():
    x, y, _ = spawns("intercept", 100).position[:, 5:].T

    assert (x == 4000).all()
    assert (y.min(), y.mean(), y.max(), len(np.unique(y))) == pytest.approx((0, 500, 1000, 1200), abs=20)


def test_three_teams_stand_a_third_of_a_turn_apart_and_may_attack_all_others():
    places = spawns("three_teams").position[0, :, :2] @ (1, 1j)
    specs = make_env("uhmap_three_teams").spec.teams

    assert places[10:] == pytest.approx(places[:20] * np.exp(2j * np.pi / 3))
    assert [name[-4:] for name in specs[1].heads[0].names[9::10]] == ["T0-0", "T2-0"]
    assert specs[1].heads[0].target_rows[9:] == tuple(range(10, 30))
    assert specs[0].fits(specs[2])


@pytest.mark.parametrize(
    ("task", "sizes"),
    [
        ("escape", [10, 8]),
        ("carrier", [36, 36]),
        ("formation", [8, 8]),
        ("breaking_bad", [11, 12]),
        ("just_an_island", [16]),
    ],
)
def test_table_sizes(task, sizes):
    assert [spec.heads[0].size for spec in make_env(f"uhmap_{task}").spec.teams] == sizes


def test_a_carriers_team_may_not_patrol():
    env = make_env("uhmap_carrier")

    assert np.flatnonzero(~env.observe(0).legal[0, 0]).tolist() == [12, 13, 14, 15]


def test_a_move_goes_the_way_that_its_head_says_and_is_remembered():
    for action in range(8):
        env = make_env("uhmap_waterdrop", num_envs=1)
        assert not env.observe(0).own.any()
        for _ in range(3):
            env.step([everyone(env, action), *scripted(env, "passive")])

        direction = env.spec.teams[0].heads[0].directions[action]
        assert env.engine.state.velocity[0, 0, :2] / 500 == pytest.approx(direction, abs=1e-3)
        assert env.observe(0).own[0, 0].tolist() == [*np.eye(8)[action], 2 / 16]


def test_a_new_table_and_a_mixed_team_need_only_settings():
    table = ["N/A;N/A", "MoveToLocation;X=0 Y=0 Z=0", "SpecificMoving;Dir+X", "attacks"]
    changes = {"teams": [["attacker", "tank"], ["tank"]], "actions": [table, "move"], "random_actions": [table, "move"]}

    legal = make_env("uhmap_escape", **changes).observe(0).legal

    assert legal[0].tolist() == [[True, False, True, True], [True, True, False, False]]


class Court:
    """A referee with a made-up world."""

    def __init__(self, task, **changes):
        self.desk = Desk(task_settings(f"uhmap_{task}", **changes))
        self.world = self.desk.world
        self.world.alive[:], self.world.hp[:], self.world.flag_team[:] = True, -1, -1

    def judge(self, reason=EndReason.RUNNING, subject=-1, *, deaths=()):
        events = [*((Event.DESTROYED, uid) for uid in deaths), *([(Event.END_EPISODE, subject)] if reason else [])]
        world = self.world
        world.events[0, : len(events)], world.num_events[0] = np.reshape(events, (-1, 2)), len(events)
        world.alive[0, list(deaths)], world.end_reason[0] = False, reason
        world.winner[0] = -1 if reason == EndReason.TEAM_DEAD else subject
        reward, ranking = self.desk.judge()
        return reward[0].round(6).tolist(), ranking.ravel().tolist()


@pytest.mark.parametrize(
    ("task", "reason", "subject", "rewards", "ranking"),
    [
        ("prey_predator", EndReason.TIME_UP, -1, [1, -1], [0, 1]),
        ("intercept", EndReason.TIME_UP, -1, [1, -1], [0, 1]),
        ("intercept", EndReason.TEAM_DEAD, 1, [1, -1], [0, 1]),
        ("waterdrop", EndReason.FEW_SHIPS, -1, [-1, 1], [1, 0]),
        ("attack_post", EndReason.TIME_UP, -1, [-1, 1], [1, 0]),
        ("escape", EndReason.TIME_UP, -1, [-1, 1], [1, 0]),
        ("escape", EndReason.TEAM_DEAD, 1, [1, -1], [0, 1]),
        ("formation", EndReason.TIME_UP, -1, [-1, -1], [-1, -1]),
        ("flag_capture", EndReason.TEAM_DEAD, 0, [1, 0], [0, 1]),
        ("breaking_bad", EndReason.TEAM_DEAD, 1, [-5, 5], [1, 0]),
        ("reproduce", EndReason.TIME_UP, -1, [0], [0]),
        ("just_an_island", EndReason.TIME_UP, -1, [0], [-1]),
    ],
)
def test_who_wins(task, reason, subject, rewards, ranking):
    assert Court(task).judge(reason, subject) == (rewards, ranking)


def test_escape_charges_for_deaths_except_on_its_last_step():
    court = Court("escape")

    assert court.judge(deaths=[0, 1, 8])[0] == [-0.2, -0.1]
    assert court.judge(EndReason.TIME_UP, deaths=[2])[0] == [-1, 1]


def test_the_largest_of_three_teams_wins():
    assert Court("three_teams").judge(EndReason.TIME_UP, deaths=[0, 20]) == ([-0.95, 1.2, -0.95], [1, 0, 1])


def test_the_flag_pays_by_the_step_and_decides():
    court, rewards = Court("flag_capture"), []
    for court.world.flag_team[:] in (1, 1, 0, -1):
        rewards.append(court.judge()[0])

    assert rewards == [[0, 0.005], [0, 0.005], [0.005, 0], [0, 0]]
    assert court.judge(EndReason.TIME_UP) == ([0, 1], [1, 0])
    assert Court("flag_capture", result={"ties_go_to": None}).judge(EndReason.TIME_UP)[1] == [-1, -1]


def test_the_dead_pay_for_their_last_distance_to_a_landmark():
    court = Court("breaking_bad")
    court.world.object_position[0, :, 0], court.world.position[0, :, 0] = (0, 10_000), (1000, 2000, 7000, 500, 0)

    assert court.judge()[0] == [-0.06, -0.005]
    court.world.position[0, 0] = 0
    assert court.judge(deaths=[0])[0] == [-0.06, 0.095]


@pytest.mark.parametrize(
    ("task", "changes", "message"),
    [
        ("escape", {"level": "UhmapMoon"}, "unknown level 'UhmapMoon'"),
        ("escape", {"actions": ["patrol", "mvoe"]}, "did you mean 'move'"),
        ("escape", {"actions": ["move"]}, "team 0's PosAttacker takes no order of its table"),
        ("escape", {"actions": ["move"] * 3}, "one for each of the 2 teams"),
        ("escape", {"actions": [["attacks"], "move"]}, "orders besides 'attacks'"),
        ("escape", {"actions": [["Fly;Up"], "move"]}, "'Fly;Up' is not an order"),
        ("escape", {"actions": [["SpecificAttacking;T1-0"], "move"]}, "write 'attacks'"),
        ("escape", {"teams": [["attacker"], ["tank"] * 5]}, "4 points for 5 units"),
        ("escape", {"spawn": {"places": {"tnk": {"kind": "line", "air": False}}}}, "did you mean 'tank'"),
        ("escape", {"spawn": {"places": {"attacker": {"spread": [0, 9000, 0]}}}}, "beyond the kill walls"),
        ("escape", {"spawn": {"places": {"attacker": {"end": [0, 0, 0]}}}}, "should agree on one axis"),
        ("escape", {"result": {"winners": {"TimeUp": 0}}}, "unknown end reason 'TimeUp'"),
        ("escape", {"result": {"ties_go_to": 2}}, "names team 2"),
        ("escape", {"reward": {"flag": 1}}, "UhmapAttackPost has none"),
        ("escape", {"units": {"tank": {"initial_order": "Idle;StaticAlert"}}}, "does not take the initial_order"),
        ("escape", {"scripts": [["chaze"]]}, "did you mean 'chase'"),
        ("escape", {"scripts": [["raid"]]}, "needs a RLA_UAV_VIP and a level with"),
        ("reproduce", {"scripts": [["lined_attack"]]}, "needs a second team"),
        ("waterdrop", {"reward": {"object_distance": 1}}, "needs key objects"),
        ("carrier", {"units": {"drone": {"carrier": 1}}}, "is not a Carrier"),
    ],
)
def test_impossible_tasks(task, changes, message):
    with pytest.raises(UserError, match=message):
        make_env(f"uhmap_{task}", **changes)


@pytest.mark.parametrize(
    ("task", "name", "value"),
    [("formation", "specials/docked", 1), ("flag_capture", "items/holder", 40), ("flag_capture", "flag_object", 2)],
)
def test_damaged_state_of_the_other_families_is_refused(task, name, value):
    env = make_env(f"uhmap_{task}")
    state = env.state_dict()
    state["engine"][name][...] = value

    with pytest.raises(UserError, match="damaged"):
        env.load_state_dict(state)
