"""Step order, events, the end of an episode and the arena."""

import numpy as np
import pytest

from hmp_pl.envs.uhmap.endings import EndReason
from hmp_pl.envs.uhmap.units.commands import Verb
from hmp_pl.envs.uhmap.world import Event
from tests.envs.uhmap.scenario import TICK, Scenario, bystander, car, drone, dummy, laser


def test_reset_shows_the_spawn_state_and_no_events():
    battle = Scenario([dummy(10, 20, z=500, yaw=90, hp=77)], [dummy(310, 420, z=500)]).kill(0).run(2)

    battle.reset()

    assert battle.state.position[0].tolist() == [[10, 20, 500], [310, 420, 500]]
    assert (battle.alive, battle.speed, battle.events) == ([True, True], [0, 0], [])
    assert (battle.yaw[0], battle.state.hp[0, 0], battle.state.distances(0)[0, 1]) == pytest.approx((90, 77, 500))
    assert (battle.state.steps[0], battle.state.end_reason[0]) == (0, EndReason.RUNNING)


def test_an_order_first_shows_one_step_later():
    battle = Scenario([dummy(0)], [bystander()])

    assert battle.step({0: "SpecificMoving;Dir+X"}).x[0] == 0
    assert battle.step().x[0] > 200


@pytest.mark.parametrize("order", ["SpecificMoving;Dir+Y", "Idle;StaticAlert", "SpecificAttacking;UID-1"])
def test_an_order_that_cancels_a_move_does_not_show_in_that_steps_velocity(order):
    battle = Scenario([dummy(0, order="SpecificMoving;Dir+X")], [bystander()])

    assert battle.step({0: order}).state.velocity[0, 0] == pytest.approx([600, 0, 0])


def test_a_step_is_twelve_ticks():
    battle = Scenario([dummy(0, order="SpecificMoving;Dir+X")], [bystander()]).step()
    before = battle.x[0]

    assert battle.step().x[0] - before == pytest.approx(600 * 0.46875)


def test_the_distance_matrix_is_one_tick_old():
    battle = Scenario([dummy(0, order="SpecificMoving;Dir+X")], [dummy(3000)]).run(2)

    assert battle.state.distances(0)[0, 1] == pytest.approx(3000 - battle.x[0] + 600 * TICK)


def test_the_dead_take_no_orders_and_have_distance_zero():
    battle = Scenario([dummy(0), dummy(500)], [bystander()]).kill(0).step({0: "SpecificMoving;Dir-X"}).step()

    assert (battle.alive[0], battle.doing(0)) == (False, Verb.IDLE)
    assert not battle.state.distances(0)[0].any()
    assert not battle.state.distances(0)[:, 0].any()


@pytest.mark.parametrize("towards", [(1, 0), (-1, 0), (0, 1), (0, -1)])
@pytest.mark.parametrize(
    ("make", "scale", "distance", "survives"),
    [(dummy, 1, 9912, True), (dummy, 1, 9913, False), (drone, 0.5, 9956, True), (drone, 0.5, 9957, False)],
)
def test_a_body_dies_when_it_touches_a_wall(towards, make, scale, distance, survives):
    battle = Scenario([make(distance * towards[0], distance * towards[1], scale=scale, dodge=1)], [bystander()])

    assert battle.step().alive[0] == survives


def test_nothing_steers_a_unit_away_from_a_wall_and_its_events_are_sent_once():
    battle = Scenario([dummy(0), dummy(9600, order="SpecificMoving;Dir+X")], [bystander()])

    assert battle.step().events == []  # 181 of the 313 to go
    assert battle.step().events == [(Event.HIT_WALL, 1), (Event.DESTROYED, 1)]
    assert battle.step().events == []
    assert battle.state.end_reason[0] == EndReason.RUNNING


def test_events_come_in_the_order_in_which_they_happened():
    # The beams start on ticks 12 and 1, so UID 3 dies on tick 14 and UID 2 on tick 21.
    battle = Scenario([laser(0), laser(0, 5000)], [dummy(500, hp=10), dummy(500, 5000, hp=14)])

    assert battle.step().events == []
    assert battle.step().events == [(Event.DESTROYED, 3), (Event.DESTROYED, 2), (Event.END_EPISODE, 1)]
    assert battle.state.end_reason_text(0) == "Team_1_AllDead"
    assert battle.state.winner[0] == -1


def test_time_runs_out_on_the_last_step():
    battle = Scenario([dummy(0)], [bystander()], max_steps=3)

    assert battle.run(2).events == []
    assert [kind for kind, _ in battle.step().events] == [Event.END_EPISODE]
    assert (battle.state.steps[0], battle.state.end_reason_text(0)) == (3, "TimeMaxCntReached")


def test_a_wipe_out_on_the_last_step_comes_before_the_time_limit():
    battle = Scenario([dummy(0)], [bystander()], max_steps=1).kill(0).step()

    assert battle.events == [(Event.HIT_WALL, 0), (Event.DESTROYED, 0), (Event.END_EPISODE, 0)]
    assert battle.state.end_reason_text(0) == "Team_0_AllDead"


def test_a_missile_that_lands_after_the_end_kills_without_an_event():
    battle = Scenario([car(0)], [dummy(400, hp=20)]).step().kill(0).step()

    assert battle.events == [(Event.HIT_WALL, 0), (Event.DESTROYED, 0), (Event.END_EPISODE, 0)]
    assert battle.alive == [False, False]


@pytest.mark.parametrize(("marker_first", "order"), [(True, [0, 1, 2, 3, 4]), (False, [2, 0, 1, 4, 3])])
def test_key_objects(marker_first, order):
    places = np.array([(40, 20, 300), (0, 10000, 500), (10000, 0, 500), (-10000, 0, 500), (0, -10000, 500)])
    yaws = np.array([45 * 0.46875, 0, 90, 90, 0])

    state = Scenario([dummy(0)], [bystander()], marker_is_first_object=marker_first).step().state

    assert state.object_position[0].tolist() == places[order].tolist()
    assert state.object_yaw[0].tolist() == yaws[order].tolist()
    assert not state.object_velocity.any()


def test_the_markers_spin_outlasts_a_reset_but_not_a_power_on():
    battle = Scenario([dummy(0)], [bystander()]).run(10)

    battle.reset()
    assert battle.state.object_yaw[0, 0] == pytest.approx(45 * 4.6875 - 360)

    battle.engine.power_on()
    battle.reset()
    assert battle.state.object_yaw[0, 0] == 0
