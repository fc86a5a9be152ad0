"""The gun, lasers and missiles. UID 0 first fires on tick 12; the test lasers deal 1 a tick."""

import numpy as np
import pytest

from tests.envs.uhmap.scenario import REST, TICK, Scenario, bystander, car, drone, dummy, laser, with_uid

ONCE = 100  # a cooldown that allows one shot


def test_the_lock_stays_on_its_target_though_another_comes_nearer():
    battle = Scenario([laser(0)], [dummy(1000), dummy(0, 1300)]).step().teleport(2, 0, 300).run(5)

    assert battle.lost[1:] == pytest.approx([72 - 11, 0])


@pytest.mark.parametrize(("distance", "second_target"), [(1539, 1), (1541, 2)])
def test_the_lock_breaks_beyond_eleven_tenths_of_the_fire_range(distance, second_target):
    battle = Scenario([laser(0)], [dummy(1000), dummy(0, 1300)]).step().teleport(1, distance).run(3)

    assert battle.shots["target"].tolist() == [second_target]


def test_the_lock_ends_with_the_fire_threat():
    battle = Scenario([laser(0)], [dummy(1000)]).step().teleport(1, 1500).run(6)

    assert battle.lost[1] == pytest.approx(26)


@pytest.mark.parametrize(
    ("first", "second", "target"),
    [
        pytest.param("Idle;StaticAlert", "Idle;StaticAlert", 1, id="same state"),
        pytest.param("Idle;StaticAlert", "SpecificMoving;Dir+X", 2, id="new state"),
        pytest.param("SpecificMoving;Dir+X", "SpecificMoving;Dir-X", 2, id="new destination"),
        pytest.param("SpecificAttacking;UID-1", "SpecificAttacking;UID-2", 2, id="new target"),
    ],
)
def test_the_gun_picks_again_when_the_order_changes(first, second, target):
    battle = Scenario([laser(0, speed=0, order=first)], [dummy(1000), dummy(0, 1300)]).step().teleport(2, 0, 300)

    assert battle.step({0: second}).run(2).shots["target"].tolist() == [target]


@pytest.mark.parametrize(("other", "distance", "fires"), [(500, 1539, True), (500, 1541, False), (1450, 1500, False)])
def test_an_ordered_target_is_shot_within_reach_if_anyone_is_a_fire_threat(other, distance, fires):
    battle = Scenario([laser(0, speed=0, order="SpecificAttacking;UID-1")], [dummy(distance), dummy(0, other)])

    assert battle.run(2).lost[1:] == pytest.approx([13 * fires, 0])


@pytest.mark.parametrize(("cooldown", "ticks"), [(1, 26), (3, 77)])
@pytest.mark.parametrize("orders", [["N/A;N/A"], ["SpecificAttacking;UID-1", "SpecificMoving;Dir-X"]])
def test_the_cooldown_rounds_up_to_ticks_and_survives_orders(cooldown, ticks, orders):
    battle = Scenario([laser(0, speed=0, cooldown=cooldown)], [dummy(500)], beam_hits=1)

    shots = [battle.step({0: orders[step % len(orders)]}).lost[1] for step in range(40)]

    assert shots == pytest.approx([1 + 12 * step // ticks for step in range(40)])


@pytest.mark.parametrize(("hp", "survives"), [(20, False), (21, True)])
def test_a_unit_dies_at_zero_hit_points(hp, survives):
    assert Scenario([car(0, cooldown=ONCE)], [dummy(400, hp=hp)]).run(2).alive[1] == survives


@pytest.mark.parametrize(("assumptions", "hits"), [({}, 26), ({"beam_hits": 27}, 27)])
def test_a_full_beam(assumptions, hits):
    battle = Scenario([laser(0, damage=75, cooldown=ONCE)], [dummy(500)], **assumptions).run(5)

    assert battle.lost[1] == pytest.approx(75 * hits * TICK)


def test_a_beam_passes_bodies_and_has_no_splash():
    team = [laser(0, speed=0, order="SpecificAttacking;UID-3"), dummy(300)]

    assert Scenario(team, [dummy(600), dummy(780)]).run(2).lost == pytest.approx([0, 0, 0, 13])


def test_a_new_order_does_not_end_a_beam():
    battle = Scenario([laser(0)], [dummy(500)]).step({0: f"SpecificMoving;X=0 Y=0 Z={REST}"}).run(5)

    assert battle.lost[1] == pytest.approx(26)


def test_a_beam_ends_when_either_party_dies():
    battle = Scenario([laser(0), laser(0, 5000)], [dummy(500), dummy(500, 5000)]).step()
    assert len(battle.shots) == 2

    battle.kill(0).kill(3).step()

    assert (len(battle.shots), battle.lost[2]) == (0, pytest.approx(1))


@pytest.mark.parametrize(("uid", "hits"), [(11, 2), (10, 4), (9, 4)])
def test_a_beams_range_is_checked_on_every_second_tick(uid, hits):
    """When the target leaves, the beams have hit 2, 3 and 4 times."""
    battle = Scenario(with_uid(uid, laser(0)), [dummy(500)]).step().teleport(-1, 1541).run(2)

    assert battle.lost[-1] == pytest.approx(hits)


def test_stock_missiles_reach_a_drone_and_stock_lasers_do_not():
    assert Scenario([car(0, cooldown=ONCE)], [drone(1000)]).run(5).lost[1] == 20
    assert Scenario([laser(0, fire_range=750)], [drone(0)]).run(5).lost[1] == 0
    assert Scenario([laser(0, fire_range=850, cooldown=ONCE)], [drone(0)]).run(5).lost[1] == pytest.approx(26)


@pytest.mark.parametrize(
    ("scale", "assumptions", "thrust"),
    [
        (1, {}, 1300),
        (0.75, {}, 2490),
        (0.5, {}, 6200),
        (1, {"missile_mass": 7}, 2000),
        (0.5, {"missile_mass_exponent": 0}, 1300),
    ],
)
def test_launch_and_thrust(scale, assumptions, thrust):
    """One tick after launch from a car that is driving along +Y."""
    battle = Scenario([car(0, scale=scale, order="SpecificMoving;Dir+Y")], [dummy(1000)], **assumptions).step()
    position, velocity = (np.array(battle.shots[name][0].tolist()) for name in ("position", "velocity"))
    launch = np.array([0, 600, 60])

    assert (velocity - launch) / TICK == pytest.approx(thrust * launch / np.linalg.norm(launch), rel=0.005)
    shooter = np.array([0, battle.y[0] - 600 * TICK, battle.z[0]])
    assert position - velocity * TICK - shooter == pytest.approx([0, 133.3 * scale, 200 * scale], abs=0.01)


@pytest.mark.parametrize(("uid", "steering"), [(10, 0), (9, 6500)])
def test_homing_starts_after_a_tenth_of_a_second(uid, steering):
    """Launched at right angles to the target, and seen after three ticks (0.117 s) and after four."""
    battle = Scenario(with_uid(uid, car(0, speed=0, order="SpecificMoving;Dir+Y")), [dummy(1300)]).step()

    assert battle.shots["velocity"]["x"][0] / TICK == pytest.approx(steering, rel=0.03)


def flight_time(distance, scale=1, order="Idle;StaticAlert", **assumptions):
    """Results show only every 12 ticks, so try every launch tick and take the tightest bound."""
    bounds = []
    for tick in range(1, 13):
        shooter = car(0, scale=scale, speed=0, fire_range=1600, cooldown=ONCE, order=order)
        battle = Scenario(with_uid(tick, shooter), [dummy(distance, scale=scale)], **assumptions)
        bounds.append(next(12 * step - tick + 1 for step in range(1, 6) if battle.step().lost[-1]))
    return min(bounds) * TICK


@pytest.mark.parametrize(
    ("scale", "seconds"),
    [
        (1, [0.27, 0.47, 0.70, 0.86, 1.02]),
        (0.75, [0.23, 0.43, 0.59, 0.74, 0.90]),
        (0.5, [0.23, 0.35, 0.51, 0.70, 0.82]),
    ],
)
def test_flight_times_are_within_a_tick_of_the_model(scale, seconds):
    times = [flight_time(distance, scale) for distance in (400, 700, 1000, 1295, 1540)]

    assert times == pytest.approx(seconds, abs=TICK + 0.006)


def test_a_smaller_missile_touches_later():
    assert flight_time(400, missile_radius=0) - flight_time(400) == pytest.approx(66.7 / 950, abs=TICK)


def test_a_sideways_launch_takes_longer():
    assert 0.1 <= flight_time(1000, order="SpecificMoving;Dir+Y") - flight_time(1000) <= 0.4


@pytest.mark.parametrize("scale", [1, 0.75, 0.5])
def test_a_car_that_flees_from_the_edge_of_the_range_is_hit(scale):
    runner = dummy(1230, speed=720, scale=scale, order="SpecificMoving;Dir+X")  # 1399 away at the launch

    assert Scenario([car(0, scale=scale, cooldown=ONCE)], [runner]).run(6).lost[1] == 20


@pytest.mark.parametrize(("uid", "flying"), [(10, True), (9, False)])
def test_a_missile_outlives_its_target_flies_straight_and_expires_on_its_40th_tick(uid, flying):
    """2 x 1400 / 1800 s is 39.8 ticks. After four steps the missiles are 39 and 40 ticks old."""
    battle = Scenario(with_uid(uid, car(0, scale=0.5)), [drone(1000), bystander()]).step().kill(-2)
    before = np.array(battle.shots["velocity"][0].tolist())

    after = np.array(battle.run(2).shots["velocity"][0].tolist())

    assert after == pytest.approx(1800 * before / np.linalg.norm(before), rel=1e-3)
    assert len(battle.step().shots) == flying


@pytest.mark.parametrize(("team", "lost"), [(0, [0, 20]), (1, [20, 0])], ids=["ally", "enemy"])
def test_a_missile_passes_through_allies_and_explodes_on_any_enemy(team, lost):
    teams = [[car(0, cooldown=ONCE, order="SpecificAttacking;UID-2")], [dummy(1300)]]
    teams[team].insert(1 - team, dummy(900))

    assert Scenario(*teams).run(5).lost[1:] == lost


def with_missile_at(position, velocity, age, allies, enemies, **assumptions):
    """A step in which a missile, whose target dies, starts from a chosen state. Returns the others' losses."""
    battle = Scenario([car(-5000, cooldown=ONCE), *allies], [*enemies, dummy(-4000)], **assumptions).step().kill(-1)
    shots = battle.engine.shots
    shots["position"], shots["velocity"], shots["age"] = position, velocity, age
    return battle.step().lost[1:-1]


@pytest.mark.parametrize(
    ("reaches_bodies", "lost"), [(True, [0, 20, 20, 0]), (False, [0, 20, 0, 0])], ids=["to bodies", "to centres"]
)
def test_a_blast_on_the_ground_hits_every_enemy_in_its_radius_in_full(reaches_bodies, lost):
    """It explodes at z = 100, 87.2 below the centres: a reach of 287.2 covers 273.6 of ground, and 200 covers 180."""
    enemies = [dummy(0, 175), dummy(270), dummy(-277)]

    losses = with_missile_at(
        (0, 0, 125), (0, 0, -600), 5, [dummy(0, -175)], enemies, blast_reaches_bodies=reaches_bodies
    )

    assert losses == lost


@pytest.mark.parametrize(("age", "lost"), [(39, 20), (5, 0)])
def test_a_missile_explodes_at_the_end_of_its_life(age, lost):
    assert with_missile_at((0, 0, REST), (600, 0, 0), age, [], [dummy(0, 250)]) == [lost]
