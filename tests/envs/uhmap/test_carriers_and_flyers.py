"""Carriers, momentum flyers, planes, balls, and the key objects that act."""

import math

import numpy as np
import pytest

from hmp_pl.envs.uhmap.world import Event
from tests.envs.uhmap.scenario import TICK, Scenario, bystander, car, dummy, edited, laser, unit

DETACH, EAST = "Special;Detach", "SpecificMoving;Dir+X"


def convoy(drones=4, **carrier):
    ship = unit("Carrier", 0, **{"perception_range": 1, "initial_order": "Idle;StaticAlert"} | carrier)
    return [ship, *[unit("SmallDrone", 5000, carrier=0, initial_order="Idle;StaticAlert", fire_range=1300)] * drones]


def flyer(x, y=0, z=700, armed=False, **changes):
    class_name = "Lv3_MomentumAgentWithHp" if armed else "Lv1_MomentumAgent"
    return unit(class_name, x, y, z, **{"scale": 0.7, "perception_range": 2000} | changes)


def test_drones_ride_on_an_upright_ring_and_ignore_orders():
    world = Scenario(convoy(), [bystander()]).step({0: EAST, 1: "SpecificMoving;Dir-X"}).run(3)

    offsets = world.state.position[0, 1:5] - world.state.position[0, 0]

    assert world.x[0] > 600
    np.testing.assert_allclose(offsets, [(0, 0, 300), (0, -300, 0), (0, 0, -300), (0, 300, 0)], atol=0.01)


def test_a_docked_drone_neither_fires_nor_is_hurt():
    world = Scenario(convoy(), [laser(900, order="SpecificAttacking;T0-2")]).run(6)

    assert world.lost == [0] * 6


def test_a_launched_drone_lands_and_fires_at_once_and_then_every_three_seconds():
    world = Scenario(convoy(), [dummy(1000, -300)], ticks=1).run(12).step({2: DETACH})

    fired = [tick for tick in range(160) if (world.step().shots["age"] == 1).any()]

    assert fired == [0, 77, 154]
    assert world.z[2] == pytest.approx(187.2155)


def test_docked_drones_die_with_their_carrier():
    world = Scenario(convoy(2), [bystander()]).step({1: DETACH}).kill(0).step()

    assert world.events == [(Event.HIT_WALL, 0), (Event.DESTROYED, 0), (Event.DESTROYED, 2)]
    assert world.alive == [False, True, False, True]


def test_a_carriers_blast_reaches_500():
    gun = convoy(0, perception_range=5000, guard_range=4800, fire_range=4800, damage=100, cooldown=100)

    world = Scenario(gun, [dummy(3000), dummy(3000, 500), dummy(3000, -650)]).run(10)

    assert world.lost[1:] == [100, 100, 0]


def test_a_flyer_gathers_speed_to_500_and_never_stops():
    world = Scenario([flyer(0, speed=100, initial_order="MoveToLocation;X=1500 Y=0 Z=761")], [bystander()]).step()

    assert world.speed[0] == pytest.approx(100_000 / 172 * 12 * TICK, rel=1e-3)
    world.run(3)
    assert [world.step().speed[0] for _ in range(20)] == pytest.approx([500] * 20, rel=0.04)


def test_a_flyer_turns_as_fast_as_its_steering_allows():
    world = Scenario([flyer(0)], [bystander()]).run(5).step({0: "MoveToDirection;X=-1 Y=0.2 Z=0.0122"})

    assert math.radians(world.step().yaw[0]) == pytest.approx(234_304 / 172 / 505 * 12 * TICK, rel=0.02)


def test_a_flyer_cruises_one_radius_below_the_height_asked_for():
    world = Scenario([flyer(-5000, z=500)], [bystander()])
    for _ in range(30):
        world.step({0: "MoveToDirection2D@Z;X=1 Y=0 Z=700"})

    assert world.z[0] == pytest.approx(700 - 61, abs=1)


@pytest.mark.parametrize(("bearing", "away", "hits"), [(44, 1900, 21), (46, 1900, 0), (0, 2010, 0)])
def test_an_armed_flyer_fires_into_a_cone(bearing, away, hits):
    target = unit("RLA_UAV", away * math.cos(math.radians(bearing)), away * math.sin(math.radians(bearing)), 700)
    world = Scenario([target], [flyer(0, armed=True)])
    with edited(world.engine.units, "weapon") as weapon:
        weapon[:, 0] = 0

    assert world.step().lost[0] == pytest.approx(hits * 100 * TICK, abs=0.01)


def test_cubes_tour_five_points_of_a_circle_and_return():
    world = Scenario([dummy(9000)], [dummy(-9000)], level="UhmapFormation", ticks=256)

    stops = np.array([world.step().state.object_position[0, 1:].copy() for _ in range(10)])

    np.testing.assert_allclose(np.linalg.norm(stops[:9, :, :2], axis=2), 5000, rtol=1e-5)
    np.testing.assert_allclose(stops[:4], stops[8:4:-1], atol=0.01)
    assert stops[9].tolist() == [[0, 0, 600]] * 4
    assert len(np.unique(stops[:5, :, 0])) == 20


@pytest.mark.parametrize(("z", "dies"), [(1186, True), (1188, False)])
def test_a_cube_kills_with_no_wall_event(z, dies):
    world = Scenario([unit("RLA_UAV", 0, 0, z), dummy(9000)], [dummy(-9000)], level="UhmapFormation").step()

    assert world.events == [(Event.DESTROYED, 0)] * dies


@pytest.mark.parametrize(("outlives", "team"), [(False, -1), (True, 1)])
def test_the_flag_jumps_to_its_holder_and_stays_where_that_dies(outlives, team):
    teams = [dummy(0, 590)], [dummy(570, order=EAST), dummy(-9000)]
    world = Scenario(*teams, level="UhmapFlagCapture", flag_outlives_holder=outlives)
    assert world.state.flag_team.tolist() == [[-1]]

    place = world.run(3).state.position[0, 1].tolist()
    assert (world.state.flag_team[0, 0], world.state.object_position[0, 1].tolist()) == (1, place)

    world.teleport(1, 12_250).step()
    assert (world.state.flag_team[0, 0], world.state.object_position[0, 1].tolist()) == (team, place)


def test_the_flag_goes_to_the_last_unit_in_reach():
    world = Scenario([dummy(200)], [dummy(-200)], level="UhmapFlagCapture").step()

    assert world.state.flag_team[0, 0] == 1


def test_five_seconds_over_a_landmark_without_a_break_hack_it():
    teams = [unit("RLA_UAV_VIP", -2001, 700, 1000)], [dummy(700, -3300)]
    world = Scenario(*teams, level="UhmapBreakingBad", ticks=1).run(127)

    assert world.teleport(0, -1999, 700).step().teleport(0, -2001, 700).run(127).ending is None
    assert world.step().ending == ("LandmarkHacked", 0)


def test_the_fall_of_the_vip_ends_the_episode():
    world = Scenario([unit("RLA_UAV_VIP", 0, 0, 1000, hp=1), bystander()], [car(-700)])
    while not world.ending and world.state.steps[0] < 10:
        world.step()

    assert (world.events, world.ending) == ([(Event.DESTROYED, 0), (Event.END_EPISODE, 1)], ("VipDroneFallen", 1))
    assert world.lost[2] == 0


def plane(order="N/A;N/A", **options):
    planes = [unit("PlaneAgent", 0, 0, 3000, initial_order=order)], [unit("Commander", 0, 0, 100_000)]
    return Scenario(*planes, level="UhmapJustAnIsland", **options)


@pytest.mark.parametrize(("word", "speeds"), [("Positive", (209.8, 225)), ("Negative", (190.2, 175))])
def test_a_planes_speed_changes_by_25_at_one_g(word, speeds):
    world = plane(f"ChangeSpeed;{word}", ticks=1)

    assert (world.run(26).speed[0], world.run(60).speed[0]) == pytest.approx(speeds, abs=0.2)


def test_a_plane_turns_at_a_bank_of_60_degrees():
    world = plane("ChangeDirection;-135").run(4)
    before = world.yaw[0]

    assert world.step().yaw[0] - before == pytest.approx(-math.degrees(9.8 * 3**0.5 / 200) * 12 * TICK, rel=1e-3)
    assert world.run(80).yaw[0] == pytest.approx(-135, abs=0.1)


@pytest.mark.parametrize(("asked", "reached"), [(8000, 8000), (1000, 2000)])
def test_a_plane_climbs_at_45_degrees_and_keeps_above_2000(asked, reached):
    world = plane(f"ChangeHeight;{asked}")

    assert max(abs(world.step().state.velocity[0, 0, 2]) for _ in range(200)) == pytest.approx(
        141, abs=0.5 if asked > 3000 else 25
    )
    assert world.z[0] == pytest.approx(reached, abs=1)


@pytest.mark.parametrize(("y", "alive"), [(190, False), (210, True)])
def test_planes_that_touch_are_destroyed(y, alive):
    teams = [unit("PlaneAgent", 0, 0, 3000)], [unit("PlaneAgent", 1000, y, 3000, yaw=180)]

    assert Scenario(*teams, level="UhmapJustAnIsland").run(10).alive == [alive] * 2


def test_balls_bounce_and_come_to_rest_on_one_another():
    teams = [unit("DummyAgent", 0, 0, 640)], [unit("DummyAgent", 0, 0, 3000)]
    world = Scenario(*teams, level="UhmapReproduce", ticks=1)

    rises = [world.step().state.velocity[0, 0, 2] for _ in range(200)]

    assert max(rises) == pytest.approx(0.3 * math.sqrt(2 * 980 * 490), rel=0.03)
    assert (world.z, world.speed) == ([150, 250], [0, 0])
