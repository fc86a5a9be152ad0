"""Simple movers and their games, and towers and tanks. The numbers are worked out from the rules."""

import pytest

from hmp_pl.envs.uhmap.world import Event
from tests.envs.uhmap.scenario import TICK, Scenario, bystander, car, dummy, unit

EAST, NORTH = "MoveToDirection;X=1 Y=0 Z=0", "MoveToDirection;X=0 Y=1 Z=0"


def test_a_mover_keeps_its_speed_when_an_order_is_repeated():
    world = Scenario([unit("Prey", 0, initial_order=EAST)], [bystander()]).step({0: EAST})
    before = world.x[0]

    assert world.step({0: EAST}).x[0] - before == pytest.approx(600 * 12 * TICK)
    assert world.state.hp[0, 0] == -1


def test_a_direction_is_not_normalised_and_the_goal_persists():
    world = Scenario([unit("Prey", 0, initial_order="MoveToDirection;X=0.2 Y=0.1 Z=0")], [bystander()]).run(10)

    assert (world.x[0], world.y[0], world.speed[0]) == pytest.approx((1000, 500, 0), abs=30)


def test_each_family_ignores_the_orders_of_another():
    world = Scenario([unit("Prey", 0), dummy(0, 1000)], [bystander()]).step({0: "SpecificMoving;Dir+X", 1: EAST})

    assert world.run(2).x[:2] == [0, 0]


@pytest.mark.parametrize(("stops", "x"), [(True, 3472.5), (False, 8000)])
def test_the_edge_of_a_floor(stops, x):
    teams = [unit("Prey", 3000, floor=50, initial_order=EAST)], [unit("Prey", 0)]

    world = Scenario(*teams, level="UhmapPreyPredator", edges_stop_units=stops).run(25)

    assert (world.x[0], world.z[0]) == pytest.approx((x, 50 + 87.2), abs=0.1 if stops else 30)


def test_a_prey_within_787_is_caught_and_frozen_but_lives():
    world = Scenario([unit("Prey", 786), unit("Prey", -788)], [unit("Predator", 0)]).step({0: NORTH, 1: NORTH})

    assert (world.events, world.ending) == ([(Event.CAUGHT, 0)], None)
    assert world.step().y[0] == 0 < world.y[1]
    assert world.events == []
    assert all(world.alive)


def test_catching_the_last_prey_wins():
    world = Scenario([unit("Prey", 500), unit("Prey", -1080)], [unit("Predator", 0, catch_range=1000)]).step()

    assert world.ending == ("AllPreyCaught", 1)


@pytest.mark.parametrize(("x", "ticks"), [(800, 10), (830, None)])
def test_a_defenders_beams_pile_up(x, ticks):
    """Nine ticks deal 45 x 50 x TICK = 88, and ten 107. An attacker always has 100, and never dodges."""
    world = Scenario([unit("Defender", 0)], [unit("Attacker", x, hp=5000, dodge=1)], ticks=1)

    assert next((tick for tick in range(1, 40) if not world.step().alive[1]), None) == ticks


def test_a_defender_draws_its_targets_evenly():
    attackers = [unit("Attacker", 500), unit("Attacker", -500), unit("Attacker", 0, 500), unit("Attacker", 0, 2000)]
    world = Scenario([unit("Defender", 0)], attackers, ticks=1, num_envs=600).step()

    hurt = (world.engine.units["hp"][:, 1:] < 100).mean(axis=0)

    assert hurt == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0], abs=0.06)


@pytest.mark.parametrize(("x", "ending"), [(187, ("LandmarkDestroy", 1)), (188, None)])
def test_an_attacker_at_a_landmark_destroys_it(x, ending):
    world = Scenario([unit("Landmark", 0), unit("Landmark", 0, 1000)], [unit("Attacker", x)]).step()

    assert (world.ending, world.alive[0]) == (ending, not ending)


def fleet(*first):
    return [*first, *(unit("Ship", -3000, 1000 * index, 500) for index in range(2))]


@pytest.mark.parametrize(("x", "sunk"), [(215, True), (217, False)])
def test_a_drop_sinks_a_ship_that_it_touches(x, sunk):
    world = Scenario(fleet(unit("Ship", 0, 0, 500)), [unit("Waterdrop", x, 0, 500)]).step()

    assert world.events == [(Event.IMPACT, 0), (Event.DESTROYED, 0), (Event.END_EPISODE, 1)] * sunk
    assert (world.ending, world.alive[3]) == (("ShipNumLessThanTheshold", 1) if sunk else None, True)


@pytest.mark.parametrize(("both", "ending"), [(True, ("ShipNumLessThanTheshold", -1)), (False, None)])
def test_ships_that_touch_sink(both, ending):
    ships = fleet(unit("Ship", 0, 0, 500), unit("Ship", 303, 0, 500))

    world = Scenario(ships, [unit("Waterdrop", 5000, 0, 500)], both_ships_sink=both).step()

    assert world.events[:2] == [(Event.COLLISION, 0), (Event.DESTROYED, 0)]
    assert (world.alive[:2], world.ending) == ([False, not both], ending)


def test_flying_movers_follow_a_goals_height_and_a_drop_ignores_its_speed():
    order = "MoveToLocation;X=0 Y=3000 Z=4500"
    ship = unit("Ship", -4000, 0, 500, speed=500, initial_order=EAST)

    world = Scenario([ship], [unit("Waterdrop", 0, 0, 500, speed=1000, initial_order=order)]).run(2)

    assert world.state.velocity[0].ravel() == pytest.approx([500, 0, 0, 0, 360, 480], abs=0.01)
    assert world.state.max_speed[0].tolist() == [500, 1000]


@pytest.mark.parametrize(("x", "hits"), [(2900, 12 + 7 + 2), (2950, 0)])
def test_a_tower_starts_a_beam_every_five_ticks_within_3000(x, hits):
    """It looks on tick 1. Its centre is 686 above a car's, so it sees 2920 along the ground."""
    tower = unit("Lv3_DefenceTower", 0, laser_damage=70, perception_range=1, initial_order=EAST)

    world = Scenario([dummy(x), dummy(-2960)], [tower], ticks=1)
    world.engine.worlds["tick"][:] = 1
    world.run(12)

    assert world.lost[:2] == pytest.approx([hits * 70 * TICK, 0], abs=0.01)
    assert world.x[2] == 0


def test_four_missiles_fell_a_tower():
    attacker = car(3000, yaw=180, damage=25, fire_range=1000, order="SpecificAttacking;T1-0")
    world, healths = Scenario([attacker], [unit("Lv3_DefenceTower", 0, z=0, laser_damage=0)]), set()
    while not world.ending and world.state.steps[0] < 40:
        healths.add(world.step().state.hp[0, 1])

    assert (healths, world.ending) == ({100, 75, 50, 25, 0}, ("Team_1_AllDead", -1))


def test_a_tank_is_slow_to_gather_speed():
    world = Scenario([unit("Lv3_DefenceTank", 0, speed=360, initial_order=EAST)], [bystander()]).step()

    assert (world.speed[0], world.z[0]) == pytest.approx((11 * 256 * TICK, 343))


@pytest.mark.parametrize(
    ("level", "x", "y", "z", "dies"),
    [
        ("UhmapAttackPost", 0, 4864, 200, True),
        ("UhmapAttackPost", 0, -4862, 200, False),
        ("UhmapAttackPost", -5000, 5000, 200, False),  # past the wall's end
        ("UhmapCarrier", 0, 12_164, 500, True),
        ("UhmapCarrier", 12_162, 0, 500, False),
        ("UhmapCarrier", 12_250, 0, 3040, False),  # over it
        ("UhmapCarrier", 12_400, 0, 500, False),  # outside it
    ],
)
def test_kill_walls(level, x, y, z, dies):
    world = Scenario([unit("RLA_UAV", x, y, z), dummy(0)], [dummy(3000)], level=level).step()

    assert world.events == [(Event.HIT_WALL, 0), (Event.DESTROYED, 0)] * dies
