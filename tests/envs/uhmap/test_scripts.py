"""The scripted teams, on made-up worlds and in whole battles."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from hmp_pl.envs.protocol import TeamActions
from hmp_pl.envs.uhmap.units.commands import DIRECTIONS, IDLE_WORDS, Verb
from tests.envs.uhmap.desk import Desk
from tests.envs.uhmap.scenario import car, drone
from tests.envs.uhmap.tasks import everyone, make_env, scripted, task_settings

CAR, DRONE = car(0).settings, drone(0).settings
MIXED = [DRONE, *[CAR] * 8, DRONE]


def desk_for(name, teams, num_envs):
    """Everyone is alive, at a random place."""
    rosters = [[unit.class_name for unit in team] for team in teams]
    changes = {
        "units": {unit.class_name: unit for team in teams for unit in team},
        "teams": rosters,
        "scripts": [[name]],
    }
    desk = Desk(task_settings().model_copy(update=changes), num_envs=num_envs)
    desk.world.alive[:] = True
    desk.world.position[:] = np.random.default_rng(0).uniform(-5000, 5000, desk.world.position.shape)
    return desk


def set_up(name, teams, team=0, num_envs=1):
    """A world, and a function that gives the script's orders for it."""
    desk = desk_for(name, teams, num_envs)
    return desk.world, lambda: desk.orders(team, name)


@pytest.mark.parametrize(("leaders", "enemies"), [(1, 4), (2, 10), (5, 5), (8, 30), (12, 70)])
@pytest.mark.parametrize("share_dead", [0, 0.7, 0.9])
def test_lined_attack_assigns_enemies_as_scipy_does(leaders, enemies, share_dead):
    world, orders = set_up("lined_attack", [[DRONE] * leaders, [CAR] * enemies], num_envs=100)
    world.alive[:, leaders:] = np.random.default_rng(1).random((100, enemies)) >= share_dead
    ground = world.position[..., :2].astype(np.float64)
    costs = np.linalg.norm(ground[:, :leaders, None] - ground[:, None, leaders:], axis=-1)
    costs = np.where(world.alive[:, None, leaders:], costs, 1e10)

    assert (orders().argument - leaders).tolist() == [linear_sum_assignment(cost)[1].tolist() for cost in costs]


def test_lined_attack_groups_by_uid_and_follows_each_groups_last_member():
    world, orders = set_up("lined_attack", [MIXED, MIXED], team=1)
    world.position[0, 3], world.position[0, 6] = world.position[0, 10], world.position[0, 19]

    commands = orders()

    assert commands.verb[0].tolist() == [Verb.PATROL, *[Verb.ATTACK] * 8, Verb.PATROL]
    assert commands.argument[0, 1:9].tolist() == [6, 3] * 4
    assert commands.point[0, 0].tolist() == [*world.position[0, 18, :2], world.position[0, 10, 2]]
    assert commands.point[0, 9].tolist() == [*world.position[0, 17, :2], world.position[0, 19, 2]]


def test_lined_attack_copes_with_more_leaders_than_enemies():
    _, orders = set_up("lined_attack", [[DRONE] * 3, [CAR]])

    assert (orders().verb.tolist(), orders().argument.tolist()) == ([[Verb.ATTACK] * 3], [[3] * 3])


def test_seq_fire_works_through_the_enemies_in_an_order_of_its_own():
    world, orders = set_up("seq_fire", [[CAR] * 3, [CAR] * 4], num_envs=300)
    sequence = []
    for _ in range(4):
        commands = orders()
        world.steps[:] += 1
        assert (commands.verb == Verb.ATTACK).all()
        assert (commands.argument == orders().argument[:, :1]).all()
        sequence.append(commands.argument[:, 0])
        world.alive[np.arange(300), sequence[-1]] = False

    assert (np.sort(sequence, axis=0).T == [3, 4, 5, 6]).all()
    assert np.unique(sequence, axis=1).shape[1] == 24
    assert (orders().verb == Verb.IDLE).all()
    assert (orders().argument == IDLE_WORDS.index("DynamicGuard")).all()


@pytest.mark.parametrize(("name", "later"), [("idle", Verb.KEEP), ("march", Verb.PATROL)])
def test_idle_and_march_begin_by_taking_up_pursuit(name, later):
    world, orders = set_up(name, [[CAR] * 2, [CAR]], num_envs=2)
    world.steps[1] = 1

    assert orders().verb.tolist() == [[Verb.IDLE] * 2, [later] * 2]
    assert (orders().argument[0] == IDLE_WORDS.index("AggressivePersue")).all()


def test_march_keeps_to_the_direction_in_which_each_worlds_enemy_spawned():
    world, orders = set_up("march", [[CAR], [CAR]], num_envs=3)
    world.position[:, 0], world.position[:, 1] = 0, [(100, 4000, 0), (-4000, 900, 0), (3000, -2800, 0)]
    orders()
    world.steps[:], world.position[:] = 5, -world.position

    assert [list(DIRECTIONS)[index] for index in orders().argument[:, 0]] == ["Dir+Y", "Dir-X", "Dir+X-Y"]


def test_random_draws_evenly_from_the_full_table_without_a_mask():
    world, orders = set_up("random", [[DRONE] * 10, [CAR] * 10], num_envs=1000)
    codes = 100 * orders().verb + orders().argument
    world.steps[:] += 1

    values, counts = np.unique(codes, return_counts=True)

    assert values.tolist() == [0, *range(100, 106), *range(200, 204), *range(300, 304), *range(410, 420)]
    assert counts == pytest.approx(400, abs=80)
    assert (codes == 100 * orders().verb + orders().argument).mean() == pytest.approx(1 / 25, abs=0.01)
    assert (codes[:, 0] == codes[:, 1]).mean() == pytest.approx(1 / 25, abs=0.02)


def test_a_script_plays_only_the_worlds_that_it_is_given():
    env = make_env(num_envs=3)
    scripts = {"seq_fire": np.array([True, False, False]), "idle": np.array([False, False, True])}

    env.step([TeamActions(everyone(env, 5).actions, scripts), everyone(env, 0)])

    assert env.engine.units["state"][:, 1].tolist() == [Verb.ATTACK, Verb.MOVE, Verb.IDLE]


@pytest.mark.parametrize(("script", "lowest", "highest"), [("random", 0, 0.05), ("lined_attack", 0.4, 0.6)])
def test_win_rate_against_lined_attack(script, lowest, highest):
    env, scores = make_env(num_envs=300), {}
    while len(scores) < env.num_envs:
        ended = env.step(scripted(env, script, "lined_attack")).ended
        scores = dict(zip(ended.worlds, ended.score[:, 0], strict=True)) | scores  # first episodes only

    assert lowest <= np.mean(list(scores.values())) <= highest


@pytest.mark.parametrize("name", ["lined_attack", "lined_attack_fourths", "seq_fire", "random"])
def test_a_script_that_skips_worlds_gives_the_others_their_usual_orders(name):
    playing, (_, orders) = np.array([True, False, False, True, True]), set_up(name, [MIXED, MIXED], num_envs=5)
    desk = desk_for(name, [MIXED, MIXED], 5)
    desk.games.channel.paused[:] = ~playing

    some = desk.orders(0, name)

    for field, usual in vars(orders()).items():
        assert (getattr(some, field)[playing] == usual[playing]).all()
    assert (some.verb[~playing] == Verb.KEEP).all()


@pytest.mark.parametrize(("leaders", "enemies"), [(6, 9), (20, 50), (40, 40)])
def test_lined_attack_breaks_ties_as_scipy_does(leaders, enemies):
    world, orders = set_up("lined_attack", [[DRONE] * leaders, [CAR] * enemies], num_envs=100)
    world.position[:] = np.random.default_rng(1).integers(4, size=world.position.shape) * 300
    ground = world.position[..., :2].astype(np.float64)
    costs = np.linalg.norm(ground[:, :leaders, None] - ground[:, None, leaders:], axis=-1)

    assert (orders().argument - leaders).tolist() == [linear_sum_assignment(cost)[1].tolist() for cost in costs]


@pytest.mark.parametrize(
    ("enemy_x", "goals"),
    [
        (2100, [1000, -1000, -1000]),  # the car closes in, the tank hides, and the drone follows the car
        (1900, [-1000, -1000, -1000]),
        (5500, [1000, None, -1000]),
    ],
)
def test_kite_keeps_each_unit_at_its_distance(enemy_x, goals):
    missile, tank = (CAR.model_copy(update={"fire_range": one}) for one in (1400, 750))
    world, orders = set_up(
        "kite", [[missile, tank.model_copy(update={"class_name": "RLA_CAR_Laser"}), DRONE], [missile]]
    )
    world.position[:] = 0
    world.position[0, :, 0] = 0, 0, 1, enemy_x

    commands = orders()

    moves = zip(commands.verb[0], commands.point[0, :, 0] - world.position[0, :3, 0], strict=True)
    assert [round(way) if verb == Verb.MOVE else None for verb, way in moves] == goals


def test_kite_follows_a_wall_that_it_is_driven_to():
    world, orders = set_up("kite", [[CAR], [CAR]])
    edge = task_settings().arena.safe_radius - 500
    world.position[0, :, :2] = (edge, 0), (edge - 500, -10)

    x, y, _ = orders().point[0, 0]

    assert x < edge
    assert y == pytest.approx(1000)
