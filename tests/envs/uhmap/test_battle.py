"""The battle tasks through the environment protocol: rosters, spawns, observations, actions and results."""

import numpy as np
import pytest

from hmp_pl.envs.observation import ABSENT_SLOT, EMPTY_SLOT
from hmp_pl.envs.uhmap.units.commands import Verb
from tests.envs.uhmap.desk import Desk
from tests.envs.uhmap.scenario import edited
from tests.envs.uhmap.tasks import everyone, make_env, scripted, task_settings

U, C, L = "RLA_UAV_Support", "RLA_CAR", "RLA_CAR_Laser"
# Speed, hit points, damage, cooldown, and the perception, guard and fire ranges.
ADVERSIAL = {
    U: (900, (40, 59), 10, 3, 2500, 1800, 1700),
    C: (600, (90, 109), 45, 1, 2500, 1700, 1400),
    L: (400, (180, 219), 75, 1, 2000, 1400, 750),
}
LARGE_SCALE = {
    U: (900, (50, 50), 10, 3, 2500, 1800, 1700),
    C: (600, (145, 154), 20, 1, 2500, 1700, 1400),
    L: (720, (95, 104), 20, 1, 2000, 1400, 750),
}


def kill(env, worlds, uids):
    with edited(env.engine.units, "position") as place:
        place["x"][np.ix_(worlds, uids)] = 10_000


def keep(env):
    return env.step([everyone(env, 0, team) for team in (0, 1)])


@pytest.mark.parametrize(
    ("task", "classes", "table", "scale", "max_steps", "line"),
    [
        ("uhmap_adversial", [U, *[C, L] * 4, U], ADVERSIAL, 0.75, 142, (10, 2)),
        ("uhmap_large_scale", [U, *[C, L] * 4, U], LARGE_SCALE, 1, 125, (10, 2)),
        ("uhmap_huge", [U, *[C, L] * 22, C, U, U, U, U], LARGE_SCALE, 0.5, 150, (50, 4)),
    ],
)
def test_the_tasks_are_upstreams(task, classes, table, scale, max_steps, line):
    settings = task_settings(task)
    units = settings.roster().units

    assert [unit.class_name for unit in units] == classes * 2
    for unit in units:
        ranges = (unit.perception_range, unit.guard_range, unit.fire_range)
        assert (unit.speed, unit.hp, unit.damage, unit.cooldown, *ranges) == table[unit.class_name]
        assert (unit.scale, unit.dodge) == (scale, 0)
        assert unit.initial_order == ("Idle;StaticAlert" if unit.class_name == U else "Idle;AsFarAsPossible")
    assert (settings.name, settings.max_steps) == (task, max_steps)
    assert (settings.spawn.line_size, settings.spawn.rows) == line
    sight = {"range": 1500, "allies": 5, "enemies": 5, "objects": 1, "shuffle": True}
    assert sight.items() <= dict(settings.observation).items()
    paid = settings.reward.model_dump(exclude_defaults=True)
    assert paid == {"kill": 0.1, "death": -0.05, "win": 1, "loss": -1, "draw": -1}
    assert make_env(task).spec.teams[0].head_sizes == (9 + len(classes),)


def test_places_in_the_line():
    small, huge = (
        [start.position for start in task.spawn.starts(task.sides, task.units)]
        for task in (task_settings(), task_settings("uhmap_huge"))
    )

    assert (small[0], small[13], huge[7]) == ((-2000, -2000, 1000), (-800, 2400, 500), (-3600, -3200, 500))


def test_a_spawn_turns_the_lines_but_not_the_headings_and_draws_hit_points():
    settings = task_settings()
    spawn = Desk(settings, num_envs=2000).spawn
    ground = spawn.position[..., 0] + 1j * spawn.position[..., 1]
    turn = ground[:, 0] / (-2000 - 2000j)

    assert ground[:, 13] == pytest.approx(turn * (-800 + 2400j))
    assert np.abs(turn) == pytest.approx(1)
    assert np.histogram(np.angle(turn), 8, (-np.pi, np.pi))[0] == pytest.approx(250, abs=60)
    assert (spawn.yaw == [90] * 10 + [-90] * 10).all()
    assert np.unique(spawn.hp[:, 0]).tolist() == list(range(40, 60))
    assert np.unique(spawn.hp[:, 12]).tolist() == list(range(180, 220))
    assert abs(np.corrcoef(spawn.hp[:, 1], spawn.hp[:, 3])[0, 1]) < 0.1


@pytest.mark.parametrize("team", [0, 1])
def test_slots_hold_the_nearest_units_in_sight_and_the_shuffle_only_reorders_them(team):
    ordered, shuffled = (make_env(observation={"shuffle": shuffle}) for shuffle in (False, True))
    world, uid_of_row = ordered.engine.state, np.roll(np.arange(20), 10 * team)
    for _ in range(8):
        for env in (ordered, shuffled) * 3:
            env.step(scripted(env, "random", "lined_attack"))
        views, mixed = ordered.observe(team).views, shuffled.observe(team).views
        for index, agent in np.argwhere(world.alive[:, uid_of_row[:10]]):
            away = np.where(world.alive[index], world.distances(index)[uid_of_row[agent]], np.inf)[uid_of_row]
            nearest = np.concatenate([away[:10].argsort(stable=True)[:5], 10 + away[10:].argsort(stable=True)[:5]])
            assert views[index, agent].tolist() == [*np.where(away[nearest] <= 1500, nearest, EMPTY_SLOT), 20]
        for group in (slice(0, 1), slice(1, 5), slice(5, 10), slice(10, 11)):
            assert (np.sort(views[..., group]) == np.sort(mixed[..., group])).all()
        assert ((views < 0) == (mixed < 0)).all()


def test_the_shuffle_is_even_and_fresh_on_each_step():
    env = make_env(num_envs=1200, teams=[["drone"] * 4, ["drone"]], observation={"range": 9000})
    first = env.observe(0).views[:, 0, 1:4].copy()
    assert (first == env.observe(0).views[:, 0, 1:4]).all()
    keep(env)

    assert np.unique(first, axis=0, return_counts=True)[1] == pytest.approx([200] * 6, abs=50)
    assert (first == env.observe(0).views[:, 0, 1:4]).all(axis=1).mean() == pytest.approx(1 / 6, abs=0.04)


def test_slots_that_a_short_roster_cannot_fill_are_nan():
    env = make_env(teams=[["missile"] * 3, ["laser"] * 2])

    slots = env.observe(0).dense()[0, 0]

    assert np.isnan(slots).all(axis=1).nonzero()[0].tolist() == [3, 4, 7, 8, 9]
    assert (slots == 0).all(axis=1).nonzero()[0].tolist() == [5, 6]  # enemies, out of sight
    assert [team.head_sizes for team in env.spec.teams] == [(11,), (12,)]


def test_a_dead_observer_keeps_only_the_key_object():
    env = make_env()
    kill(env, [0], [3])
    keep(env)

    seen = env.observe(0)

    assert seen.views[0, 3].tolist() == [ABSENT_SLOT] * 10 + [20]
    assert np.argwhere(~seen.alive).tolist() == [[0, 3]]
    assert not seen.entities[0, 3].any()
    assert seen.dense()[0, 3, 10].tolist() == [0] * 11 + [-1, 1, 0, 40, 20, 300, 0, 0, 0, -1, 45 * 0.46875, 0]


@pytest.mark.parametrize("masked", [True, False])
@pytest.mark.parametrize(("team", "victim"), [(0, 13), (1, 3)])
def test_attacks_on_the_dead_are_masked(masked, team, victim):
    env = make_env(mask_dead_targets=masked)
    kill(env, [2], [victim])
    keep(env)

    legal = env.observe(team).legal

    assert np.argwhere(~legal[:, 1]).tolist() == ([[2, 9 + 3]] if masked else [])
    assert legal[2, 0].nonzero()[0].tolist() == [0, 2, 5, 6, 7, 8]  # a support drone


def test_actions_become_orders_for_the_right_units():
    env = make_env()

    env.step([everyone(env, 9 + 4), everyone(env, 9 + 2)])

    assert env.engine.units["state"][0].tolist() == [Verb.IDLE, *[Verb.ATTACK] * 8, Verb.IDLE] * 2
    assert env.engine.units["target"][0, [1, 11]].tolist() == [14, 2]
    assert env.spec.teams[1].heads[0].target_rows == (-1,) * 9 + tuple(range(10, 20))


def test_an_agent_sees_its_standing_order_and_its_age_until_the_episode_ends():
    env, seen = make_env(max_steps=5), []
    for action in (6, 0, 6, 7, 0):
        env.step([everyone(env, action), everyone(env, 0)])
        observation = env.observe(0)
        seen.append((observation.own[0, 1, :-1].argmax(), observation.own[0, 1, -1] * 16, observation.state[0, 0] * 5))

    assert np.array(seen) == pytest.approx(np.array([(6, 0, 1), (6, 1, 2), (6, 2, 3), (7, 0, 4), (0, 0, 0)]))


def test_rewards_add_up_to_the_result_and_the_world_restarts_at_once():
    env = make_env()
    start = env.engine.state.position.copy()
    kill(env, [1], [2])
    first = keep(env)
    kill(env, [1], range(10, 20))

    last = keep(env)

    assert [team.reward[1, 0] for team in first.teams] == pytest.approx([-0.05, 0.1])
    assert last.teams[0].reward == pytest.approx(np.outer([0, 10 * 0.1 + 1, 0, 0], np.ones(10)))
    assert last.teams[1].terminated.tolist() == [[world == 1] * 10 for world in range(4)]
    ended = last.ended
    assert (ended.worlds.tolist(), ended.length.tolist(), ended.end_reasons) == ([1], [2], ("Team_1_AllDead",))
    assert (ended.ranking.tolist(), ended.score.tolist()) == ([[0, 1]], [[1, 0]])
    assert ended.returns[0] == pytest.approx([1.95, -1.4])
    assert env.engine.state.steps.tolist() == [2, 0, 2, 2]
    assert env.engine.state.alive.all()
    assert not np.allclose(env.engine.state.position[1], start[1])


def test_a_time_out_is_a_true_end_and_a_draw_counts_for_nobody():
    env = make_env(max_steps=1, teams=[["missile"] * 2] * 2, units={"missile": {"hp": 100}})
    kill(env, [0], [0, 2])
    kill(env, [1], [0])
    with edited(env.engine.units, "hp") as hp:
        hp[2, 3] -= 1

    result = keep(env)

    assert result.ended.ranking.tolist() == [[-1, -1], [1, 0], [0, 1], [-1, -1]]
    assert result.ended.score.tolist() == [[0, 0], [0, 1], [1, 0], [0, 0]]
    assert result.ended.returns == pytest.approx(np.array([[-1, -1], [-1.05, 1.1], [1, -1], [-1, -1]]))
    assert set(result.ended.end_reasons) == {"TimeMaxCntReached"}
    assert result.teams[0].terminated.all()
    assert not result.teams[0].truncated.any()
