"""What obstacles do to bodies, sight and shots."""

import numpy as np
import pytest
from scipy import ndimage

from hmp_pl.envs.protocol import TeamActions
from hmp_pl.envs.uhmap.units.commands import AT_POINT, Commands, Verb
from hmp_pl.envs.uhmap.world import Spawn
from tests.envs.uhmap.scenario import TICK, Scenario, bystander, dummy, laser, point, unit
from tests.envs.uhmap.tasks import make_env, scripted
from tests.envs.uhmap.terrain import SCATTERED, depth_of_line, depths, shape

DRAWN = {name: SCATTERED[name] for name in ("rock", "wall")}
WALL = {"length": 2000, "width": 10, "yaw": 90}


def random_actions(env, dice):
    shapes = [(env.num_envs, team.num_agents, 1) for team in env.spec.teams]
    return [
        TeamActions(dice.integers(team.heads[0].size, size=size))
        for team, size in zip(env.spec.teams, shapes, strict=True)
    ]


def ticks(env, count, seed=0):
    """For worlds whose step is one tick. The orders change twice a second."""
    dice = np.random.default_rng(seed)
    for tick in range(count):
        if tick % 12 == 0:
            env.step(random_actions(env, dice))
        else:
            env.engine.step(Commands.keep(*env.engine.state.alive.shape))
        yield env.engine


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("uhmap_adversial", {"obstacles": SCATTERED}),
        ("uhmap_adversial", {"obstacles": SCATTERED, "units": {"missile": {"speed": 9000, "scale": 0.1}}}),
        ("uhmap_carrier", {"obstacles": {"rock": SCATTERED["rock"] | {"count": 8}}}),
        ("uhmap_formation", {"obstacles": {"wall": SCATTERED["wall"] | {"count": 9, "height": 680}}}),
        ("uhmap_prey_predator", {"obstacles": DRAWN}),
    ],
)
def test_no_body_ends_a_tick_inside_an_obstacle(task, changes):
    env, closest = make_env(task, num_envs=3, step_seconds=TICK, max_steps=5000, **changes), -np.inf
    radius, flies = env.engine.traits["radius"], env.engine.traits["flies"] > 0
    was_free = env.engine.units["docked"] == 0  # a drone is let go after the tick

    for engine in ticks(env, 500):
        undersides = engine.state.position - radius[:, None] * [0, 0, 1]
        undersides[:, ~flies, 2] = 0
        for world, bodies in enumerate(engine.state.alive & was_free):
            overlaps = depths(engine, world, undersides[world, bodies], "driving") + radius[bodies, None]
            closest = max(closest, overlaps.max(initial=-np.inf))
        was_free = engine.units["docked"] == 0

    assert -25 < closest < 0.3  # some came as close as their routes allow


def test_agents_see_all_that_is_in_range_and_in_the_open_and_nothing_else():
    sight = {"range": 2500, "allies": 10, "enemies": 10}
    env, dice, verdicts = make_env(obstacles=SCATTERED, observation=sight, num_envs=2), np.random.default_rng(0), []
    for step in range(16):
        env.step(random_actions(env, dice))
        views, state, world = env.observe(0).views, env.engine.state, step % 2
        pairs = state.alive[world, :10, None] & state.alive[world] & (state.distances(world)[:10] <= 2500)
        for uid, other in np.argwhere(np.triu(pairs, 1))[step % 3 :: 3]:
            depth = depth_of_line(env.engine, world, *state.position[world, [uid, other]], "sight")
            if abs(depth) > 2.5:
                verdicts.append((depth > 0, other in views[world, uid]))

    assert set(verdicts) == {(True, False), (False, True)}


def test_nothing_is_hit_but_from_a_gun_or_a_missile_with_a_clear_line():
    obstacles = {name: kind | {"blocks": ["shots", "driving"]} for name, kind in DRAWN.items()}
    env = make_env(obstacles=obstacles, num_envs=2, step_seconds=TICK, max_steps=5000, spawn={"depth": 500})
    env.engine.rules["keeps_tallies"][:] = True
    hits, missiles = 0, None

    for engine in ticks(env, 160):
        dealt, taken = engine.tallies[:, 0] > 0, engine.tallies[:, 1] > 0
        for world, victim in np.argwhere(taken):
            place, hits = engine.state.position[world, victim], hits + 1
            beams = engine.state.position[world, dealt[world] & (engine.traits["weapon"] == 2)]
            sources = [*beams, *missiles[world], *engine.state.position[world, dealt[world]]]
            assert any(depth_of_line(engine, world, one, place, "shots") < 2.5 for one in sources)
        missiles = []
        for world, count in enumerate(engine.worlds["num_shots"]):
            now, velocity = (
                np.reshape(engine.shots[name][world, :count].tolist(), (-1, 3)) for name in ("position", "velocity")
            )
            flying = engine.traits["weapon"][engine.shots["shooter"][world, :count]] == 1
            assert depths(engine, world, now[flying], "shots").max(initial=-1) <= 0
            missiles.append([*now[flying], *(now + velocity * TICK)[flying]])

    assert hits > 100


def damage_through(blocks, class_name, height=600):
    order = {} if "Tank" in class_name else {"initial_order": "Idle;StaticAlert"}
    gunner = unit(class_name, -150, speed=0, fire_range=1500, hp=1000, **order)
    target = unit("RLA_CAR", 100, speed=0, damage=0, hp=1000)
    scene = Scenario([gunner], [target], obstacles=[shape(0, 0, **WALL, blocks=blocks, height=height)])
    return 1000 - scene.run(8).state.hp[0, 1]


@pytest.mark.parametrize("class_name", ["RLA_CAR", "RLA_CAR_Laser", "Lv3_DefenceTank"])
def test_a_thin_wall_protects_only_if_it_blocks_shots_or_sight_and_is_high_enough(class_name):
    assert damage_through(["shots"], class_name) == damage_through(["sight"], class_name) == 0
    assert damage_through(["driving"], class_name) > 0
    assert damage_through(["shots", "sight"], class_name, height=20) > 0


@pytest.mark.parametrize(("blocks", "damage"), [(["shots"], 0), ([], 25)])
def test_a_blast_does_not_reach_round_a_wall(blocks, damage):
    gunner = unit("RLA_CAR", -900, speed=0, cooldown=100, hp=1000, initial_order="SpecificAttacking;T1-0")
    struck, beside = (unit("RLA_CAR", 0, y, speed=0, damage=0, scale=0.3, hp=1000) for y in (0, 90))
    wall = shape(0, 60, length=600, width=10, blocks=blocks)

    scene = Scenario([gunner], [struck, beside], obstacles=[wall]).run(6)

    assert (1000 - scene.state.hp[0, 1:]).tolist() == [25, damage]


@pytest.mark.parametrize("order", ["SpecificAttacking;T1-0", "Idle;DynamicGuard"])
def test_a_unit_gets_round_the_cover_of_the_enemy_that_it_engages(order):
    hunter = unit("RLA_CAR_Laser", -300, fire_range=750, guard_range=9000, perception_range=9000, initial_order=order)
    wall = shape(0, 0, length=6000, width=100, yaw=90, blocks=["driving", "shots"])

    scene = Scenario([hunter], [unit("RLA_CAR", 300, speed=0, damage=0), bystander()], obstacles=[wall]).run(40)

    assert not scene.state.alive[0, 1]


@pytest.mark.parametrize("class_name", ["RLA_UAV", "Waterdrop"])
@pytest.mark.parametrize(("height", "swerves"), [(600, False), (1500, True)])
def test_an_aircraft_flies_over_a_low_obstacle_and_round_a_high_one(class_name, height, swerves):
    scene = Scenario(
        [unit(class_name, -2000, 10, 1000)], [bystander()], obstacles=[shape(0, 0, radius=500, height=height)]
    )
    scene.step({0: f"{'SpecificMoving' if class_name == 'RLA_UAV' else 'MoveToLocation'};{point(2000, 10, 1000)}"})

    track = np.array([scene.step().state.position[0, 0].copy() for _ in range(30)])

    assert (abs(track[:, 1]).max() > 500) == swerves
    assert np.hypot(*(track[-1, :2] - [2000, 10])) < 50


def test_a_unit_takes_the_short_way_round():
    scene = Scenario(
        [unit("RLA_CAR", -1000)], [bystander()], obstacles=[shape(0, -2000, length=5000, width=100, yaw=90)]
    )
    scene.step({0: f"SpecificMoving;{point(1000)}"})

    track = np.array([scene.step().state.position[0, 0].copy() for _ in range(11)])  # the long way is 9,200 cm

    assert np.hypot(*(track[-1, :2] - [1000, 0])) < 50


def test_a_unit_that_is_sent_into_an_obstacle_stops_beside_it():
    scene = Scenario([unit("RLA_CAR", -2000)], [bystander()], obstacles=[shape(0, 0, radius=500)])

    x, y, _ = scene.step({0: f"SpecificMoving;{point(0, 300)}"}).run(30).state.position[0, 0]

    assert np.hypot(x, y - 600) < 40
    assert (scene.engine.units["state"][0, 0], scene.speed[0]) == (Verb.IDLE, 0)


@pytest.mark.parametrize("standing", [[(0, 1150)], [(-60, 1100)], [(0, 1150), (0, 1400)], [(0, 1150), (0, -1150)]])
def test_a_unit_gets_past_bodies_that_stand_at_an_obstacles_corner(standing):
    scene = Scenario(
        [dummy(-3000), *(dummy(*place) for place in standing)], [bystander()], obstacles=[shape(0, 0, **WALL)]
    )

    scene.step({0: f"SpecificMoving;{point(3000, 300)}"}).run(45)

    assert np.hypot(scene.x[0] - 3000, scene.y[0] - 300) < 50


@pytest.mark.parametrize(
    ("obstacle", "enemy_x"),
    [
        pytest.param(shape(0, 0, length=2000, width=500, yaw=90), 550, id="out of range behind a block"),
        pytest.param(shape(0, 0, length=2000, width=500, yaw=90, blocks=["driving"]), 550, id="beyond a ditch"),
        pytest.param(shape(0, 0, radius=100, blocks=["sight"]), 400, id="behind smoke"),
        pytest.param(shape(0, 0, radius=900, blocks=["sight", "shots"]), 0, id="within smoke"),
    ],
)
def test_an_attacker_finds_a_line(obstacle, enemy_x):
    hunter = laser(-3000, fire_range=750, order="SpecificAttacking;T1-0")

    assert not Scenario([hunter], [dummy(enemy_x, hp=100), bystander()], obstacles=[obstacle]).run(40).alive[1]


@pytest.mark.parametrize(("seed", "speed", "scale"), [(0, 600, 1), (1, 3000, 0.5)])
def test_a_unit_reaches_any_goal_to_which_a_flood_fill_finds_a_way(seed, speed, scale):
    """The obstacles overlap, and so make dead ends, pockets and narrow gates."""
    dice, worlds, half, cell = np.random.default_rng(seed), 16, 4200, 40

    def draw(low, high):
        return dice.uniform(low, high, worlds)

    obstacles = [shape(*dice.uniform(-2500, 2500, (2, worlds)), radius=draw(50, 500)) for _ in range(10)]
    for _ in range(20):
        obstacles.append(
            shape(
                *dice.uniform(-2500, 2500, (2, worlds)), length=draw(200, 2500), width=draw(10, 200), yaw=draw(0, 180)
            )
        )
    scene = Scenario(
        [unit("RLA_CAR", 0, speed=speed, scale=scale)], [bystander()], num_envs=worlds, obstacles=obstacles
    )
    axis, ends = np.arange(-half, half, cell), []
    grid = np.stack(np.broadcast_arrays(axis[:, None], axis, 190), axis=-1)
    for world in range(worlds):
        regions = ndimage.label(depths(scene.engine, world, grid, "driving").max(axis=2) < -87 * scale - 75)[0]
        inner = np.where(abs(grid[..., :2]).max(axis=2) < 2500, regions, 0)
        ends.append(dice.choice(grid[inner == np.bincount(inner[inner > 0]).argmax()], 2))
    starts, goals = np.swapaxes(ends, 0, 1)
    places = np.stack([starts, np.broadcast_to([-9000, -9000, 190], starts.shape)], axis=1)
    scene.engine.reset(np.arange(worlds), Spawn(places, 0, 100, 0))
    orders = Commands.keep(worlds, 2)
    orders.verb[:, 0], orders.argument[:, 0], orders.point[:, 0] = Verb.MOVE, AT_POINT, goals

    scene.engine.step(orders)
    scene.run(max(120, 72_000 // speed))

    assert np.hypot(*(scene.state.position[:, 0] - goals)[:, :2].T).max() < 50


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"obstacles": {"wall": {"blocks": ["sight"]}, "rock": {"blocks": ["sight"], "radius": 900}}},
        {"obstacles": {"wall": {"length": 2000, "width": 1000, "at": [[0, 0]]}}},
    ],
)
def test_scripts_fight_it_out_among_obstacles(changes):
    env, lengths = make_env("uhmap_cover", num_envs=32, **changes), []
    for _ in range(142):
        lengths += env.step(scripted(env, "seq_fire", "lined_attack_fourths")).ended.length.tolist()

    assert len(lengths) >= 32
    assert np.mean(np.array(lengths) < 142) > 0.95


def test_agents_observe_the_nearest_obstacles_with_their_sizes():
    obstacles = {
        "rock": {"shape": "round", "radius": 200, "at": [[0, -500], [0, 9000]]},
        "wall": {"shape": "box", "length": 4000, "width": 100, "yaw": 180, "height": 50, "at": [[2500, -1200]]},
    }
    spawn = {"max_turn": 0, "places": {"drone": {"kind": "points", "points": [[600, -900, 1000], [5000, 5000, 1000]]}}}
    env = make_env(obstacles=obstacles, teams=[["drone"], ["drone"]], spawn=spawn, observation={"obstacles": 3})

    slots = env.observe(0).dense()[0, 0, -3:, 14:]

    wall, rock = [2500, -1200, 150, -2000, 0, 0, 50, -180, 0], [0, -500, 700, 0, 0, 0, 200, 0, 0]
    assert slots == pytest.approx(np.array([wall, rock, [0] * 9]), abs=1e-3)


def test_drawn_obstacles_differ_between_episodes_and_leave_lanes_and_starts_free():
    env = make_env("uhmap_cover", num_envs=64, max_steps=1)
    first = env.engine.channel.obstacles["x"].copy()

    env.step(scripted(env, "idle", "idle"))

    engine, tables = env.engine, env.engine.channel.obstacles
    assert len(np.unique([first, tables["x"]])) > 0.99 * 2 * first.size
    assert (engine.channel.records["terrain"]["present"] == 2**20 - 1).all()
    for world in range(64):
        assert depths(engine, world, engine.channel.spawn.position[world] * [1, 1, 0], "driving").max() < -65
        centres = np.c_[tables["x"][world], tables["y"][world], np.zeros(20)]
        lanes = -depths(engine, world, centres, "driving") - tables["reach"][world, :, None]
        assert lanes[np.tril_indices(20, -1)].min() > 2 * 65


@pytest.mark.parametrize("turns", [True, False])
def test_a_fixed_obstacle_turns_with_the_lines_only_if_asked_and_is_shifted_with_them(turns):
    wall = {"shape": "box", "length": 900, "width": 50, "at": [[0, 500]], "turns": turns}
    env = make_env(obstacles={"wall": wall}, curriculum={"shift": 3000, "shift_prob": 1})
    env.set_stage(0.0)
    env.reset(0)

    tables, places = env.engine.channel.obstacles, env.engine.channel.spawn.position @ [1, 1j, 0]
    ours, theirs = places[:, 5], places[:, 15]  # these two face each other across the centre
    centre, turn = (ours + theirs) / 2, (theirs - ours) / abs(theirs - ours) / 1j if turns else np.ones(4)

    assert abs(centre).min() > 1
    assert tables["x"][:, 0] + 1j * tables["y"][:, 0] == pytest.approx(centre + 500j * turn, abs=0.01)
    assert np.exp(1j * np.radians(tables["yaw"][:, 0])) == pytest.approx(turn, abs=1e-5)
