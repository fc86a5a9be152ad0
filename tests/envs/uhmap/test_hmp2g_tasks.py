"""The rules that only hmp2g's tasks have."""

import numpy as np
import pytest

from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.units.commands import Verb
from tests.envs.uhmap.scenario import laser, unit
from tests.envs.uhmap.test_scripts import CAR, DRONE, set_up
from tests.envs.uhmap.test_task_data import Court, spawns
from tests.replay.samples import short_episode

LASER = laser(0).settings


def test_the_large_scale_lines_are_deeper_and_turn_by_a_quarter_at_most():
    position = spawns("large_scale_hmp2g", 200).position
    places = position[..., :2] @ (1, 1j)
    turn = (-2000 - 2000j) / places[:, 0]

    assert (np.angle(turn, deg=True).min(), np.angle(turn, deg=True).max()) == pytest.approx((0, 90), abs=3)
    assert places[:, 1] * turn == pytest.approx(-1600 - 2600j)
    assert position[0, :2, 2].tolist() == [1200, 500]


def test_a_large_scale_draw_keeps_its_step_s_kills():
    court = Court("large_scale_hmp2g")
    assert court.judge(EndReason.TIME_UP, deaths=[1, 11]) == ([0.005, 0.005], [-1, -1])


@pytest.mark.parametrize(
    ("reason", "subject", "deaths", "outcome"),
    [
        (EndReason.TIME_UP, -1, [], ([2, -1], [0, 1])),
        (EndReason.TIME_UP, -1, [0, 1], ([0, 1], [1, 0])),
        (EndReason.TIME_UP, -1, [8], ([3, -1], [0, 1])),
        (EndReason.TEAM_DEAD, 1, range(8, 12), ([10, -1], [0, 1])),
        (EndReason.TEAM_DEAD, 0, range(8), ([-1, 1], [1, 0])),
    ],
)
def test_cars_are_paid_for_getting_past_the_living_tanks(reason, subject, deaths, outcome):
    court = Court("escape_hmp2g")
    court.world.position[0, :, 0] = (-9, 9, -4, 0, 0, 0, 0, 0, -5, -3, 5, 5)
    assert court.judge(reason, subject, deaths=deaths) == outcome


@pytest.mark.parametrize(
    ("reason", "subject", "outcome"),
    [(EndReason.TIME_UP, -1, ([0.2, 0.4], [1, 0])), (EndReason.TEAM_DEAD, 1, ([0.6, 0], [0, 1]))],
)
def test_time_at_the_centre_is_paid_at_the_end(reason, subject, outcome):
    court = Court("formation_hmp2g")
    court.world.position[:] = 800
    court.world.position[0, [0, 20, 21, 22], 0] = 0

    assert court.judge(deaths=[22])[0] == [0, 0]
    assert court.judge(reason, subject) == outcome


def test_missile_cars_lead_too():
    _, orders = set_up("lined_attack_cars", [[DRONE, CAR, LASER, LASER], [CAR] * 3])
    assert orders().verb[0].tolist() == [Verb.PATROL] * 2 + [Verb.ATTACK] * 2


def test_every_fourth_living_unit_leads():
    world, orders = set_up("lined_attack_fourths", [[CAR] * 3, [CAR] * 8], team=1, num_envs=2)
    world.alive[1, 4] = False

    assert [np.flatnonzero(verbs == Verb.PATROL).tolist() for verbs in orders().verb] == [[0, 4], [0, 5]]


def test_the_tanks_hunt_from_step_50():
    world, orders = set_up("escape_hunt", [[CAR] * 2, [unit("Lv3_DefenceTank", 0).settings]], team=1, num_envs=2)
    world.steps[:], world.alive[:, 0] = (49, 50), False

    assert orders().verb[:, 0].tolist() == [Verb.HEAD, Verb.GO]
    assert orders().point[1, 0].tolist() == world.position[1, 1].tolist()


@pytest.mark.parametrize(("task", "words"), [("formation", "near the centre"), ("escape", "broke out")])
def test_a_replay_names_the_rule_that_decided(task, words):
    assert words in short_episode(f"uhmap_{task}_hmp2g")[1].result.decided_by
