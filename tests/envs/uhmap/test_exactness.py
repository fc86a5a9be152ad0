"""The same seed gives the same battles, however they are batched, threaded, saved or resumed."""

import numpy as np
import pytest

from hmp_pl.envs.protocol import TeamActions
from hmp_pl.envs.uhmap.scripts import SCRIPT_NUMBERS
from hmp_pl.envs.uhmap.step import STEP, Work
from hmp_pl.errors import UserError
from tests.envs.uhmap.brawls import brawl
from tests.envs.uhmap.tasks import TASKS, everyone, make_env, scripted


def play(env, steps, scripts=("random", "lined_attack")):
    """All that a learner would see, as arrays with the world first."""
    record = []
    for _ in range(steps):
        first = TeamActions((env.engine.state.steps[:, None, None] + np.arange(10)[:, None]) // 3 % 19)
        actions = scripted(env, *scripts) if len(scripts) == 2 else [first, *scripted(env, *scripts)]
        for team, feedback in enumerate(env.step(actions).teams):
            record += [feedback.reward, feedback.terminated, *env.observe(team).map(np.copy).blocks.values()]
    return record


def same(first, second):
    return all(a.tobytes() == b.tobytes() for a, b in zip(first, second, strict=True))


def test_the_seed_decides_everything():
    env = make_env(seed=1)
    first = play(env, 60)
    env.reset(1)

    assert same(first, play(env, 60))
    assert not same(first, play(make_env(seed=2), 60))


def test_results_do_not_depend_on_the_thread_count():
    alone, threaded = (make_env(num_envs=151, threads=threads) for threads in (1, 3))

    assert threaded.engine.threads == 3
    assert same(play(alone, 50), play(threaded, 50))
    threaded.close()
    threaded.close()


@pytest.mark.parametrize("script", ["lined_attack", "seq_fire", "march"])
def test_results_do_not_depend_on_the_batch(script):
    whole, part = make_env(num_envs=7, max_steps=40), make_env(num_envs=2, max_steps=40)
    whole.reset(5)
    part.reset(5, first_world=3)

    expected = [array[3:5] for array in play(whole, 90, ("random", script))]

    assert same(expected, play(part, 90, ("random", script)))


@pytest.mark.parametrize("scripts", [("lined_attack",), ("march", "seq_fire"), ("random", "lined_attack")])
def test_a_saved_state_resumes_exactly(scripts):
    env, other = make_env(seed=1, max_steps=50), make_env(seed=2, max_steps=50)
    play(env, 17, scripts)
    play(other, 3)
    saved = env.state_dict()
    assert saved["engine"]["clocks/num_shots"].any()
    expected = play(env, 60, scripts)  # also shows that the saved state is a copy

    other.load_state_dict(saved)

    assert same(expected, play(other, 60, scripts))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("units/target", 20),
        ("units/target", -1),  # while attacking
        ("units/lock", -2),
        ("units/nearest", 99),
        ("units/stance", 3),
        ("units/guard_threat", 2),
        ("units/spacing", 0),
        ("units/kept_spacing", 7),
        ("units/alive", 2),
        ("units/position/x", np.nan),
        ("shots/shooter", 20),
        ("clocks/num_shots", 10**6),
        ("clocks/tick", -1),
        ("neighbours", 1 << 20),
        ("seen", 1 << 20),
        ("num_events", 42),
        ("events", 20),
        ("end_reason", 10),
        ("steps", -1),
    ],
)
def test_damaged_state_is_refused_and_changes_nothing(name, value):
    env = make_env()
    play(env, 17)
    intact, damaged = env.engine.state_dict(), env.state_dict()
    damaged["engine"][name][...] = value

    with pytest.raises(UserError, match="damaged"):
        env.load_state_dict(damaged)

    assert same(intact.values(), env.engine.state_dict().values())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda state: state.pop("task"), "'task' is missing"),
        (lambda state: state["engine"].pop("hp"), "'hp' is missing"),
        (lambda state: state["task"].pop("returns"), "'returns' is missing"),
        (lambda state: state["task"]["order/0"].fill(19), "not actions"),
        (lambda state: state["scripts"].append({}), "3 teams"),
        (lambda state: state.update(make_env(num_envs=1).state_dict()), r"shape \(1,\), expected \(4,\)"),
    ],
)
def test_incomplete_or_foreign_state_is_refused_and_play_goes_on(spoil, message):
    env, undisturbed = make_env(), make_env()
    state = env.state_dict()
    spoil(state)
    assert same(play(env, 5), play(undisturbed, 5))

    with pytest.raises(UserError, match=message):
        env.load_state_dict(state)

    assert same(play(env, 5), play(undisturbed, 5))


def test_all_that_a_task_keeps_is_saved():
    """A new field of a seat or an agent belongs in `Games._script_memory`, unless it is worked out before each use."""
    afresh = {"num_allies_seen", "num_enemies_seen", "first_draw", "index_in_line"}
    games, other = make_env().games, make_env().games
    for records in (games._seats, games._agents):
        for name in records.dtype.names:
            records[name] = 3

    other.load_state_dict(games.state_dict())

    for saved, loaded in ((games._seats, other._seats), (games._agents, other._agents)):
        assert {name for name in saved.dtype.names if (saved[name] != loaded[name]).any()} <= afresh


def test_damaged_timers_cannot_overfill_the_list_of_shots():
    env = make_env()
    play(env, 17)
    state = env.state_dict()
    for name, value in {"shooter": 1, "target": 11, "age": -1000, "position/z": 1e6, "velocity/x": 600}.items():
        state["engine"][f"shots/{name}"][...] = value
    state["engine"]["clocks/num_shots"][...] = capacity = env.engine.shots.shape[1]
    env.load_state_dict(state)

    play(env, 4)

    assert (env.engine.worlds["num_shots"] == capacity).all()


def test_an_observation_outlasts_the_next_step():
    env = make_env()
    play(env, 10)
    observation = env.observe(0)
    before = observation.map(np.copy)

    play(env, 1)

    assert same(before.blocks.values(), observation.blocks.values())
    assert not same(before.blocks.values(), env.observe(0).blocks.values())


def test_one_call_for_each_step_fills_a_callers_segment():
    steps, env, expected = 30, make_env(max_steps=20), make_env(max_steps=20)
    segment = []

    def slices(step):
        arrays = iter(list(segment))

        def allocate(shape, dtype):
            if step == 0:
                segment.append(np.full((steps, *shape), 7, dtype))
            return (next(arrays) if step else segment[-1])[step]

        return allocate

    for sheets in [env.games.new_sheets(slices(step)) for step in range(steps)]:
        sheets.actions[:], sheets.scripts[:, 1] = 12, SCRIPT_NUMBERS["lined_attack"]
        env.games.run(STEP | Work.OBSERVE, sheets)
        result = expected.step([everyone(expected, 12), *scripted(expected, "lined_attack")])

        assert same(sheets.observations[0].blocks.values(), expected.observe(0).blocks.values())
        assert np.flatnonzero(sheets.step.ended).tolist() == result.ended.worlds.tolist()
    assert any(np.shares_memory(array, sheets.observations[0].entities) for array in segment)


@pytest.mark.parametrize(
    "allocate",
    [
        lambda shape, dtype: np.zeros(shape, np.float64),
        lambda shape, dtype: np.zeros((1, *shape[1:]), dtype),
        lambda shape, dtype: np.zeros((*shape, 2), dtype)[..., 0],
    ],
    ids=["dtype", "shape", "gaps"],
)
def test_arrays_that_the_rules_would_misread_are_refused(allocate):
    with pytest.raises(ValueError, match="array of"):
        make_env().games.new_sheets(allocate)


def test_numbers_that_are_no_action_or_script_change_nothing():
    env, expected = make_env(), make_env()
    sheets = env.games.new_sheets()
    sheets.actions[:], sheets.scripts[:] = [19, -2, 2**31 - 1, 10**6] * 5, [SCRIPT_NUMBERS["raid"], 10**6]

    for _ in range(20):
        env.games.run(STEP, sheets)
        expected.step([everyone(expected, 0)] * 2)

    assert same(env.engine.state_dict().values(), expected.engine.state_dict().values())


def test_paused_worlds_stand_still_and_the_others_play_as_ever():
    paused, whole = brawl(6, num_envs=30).run(3), brawl(6, num_envs=30).run(3)
    before, idle = paused.engine.state_dict(), np.arange(30) % 3 == 2
    paused.engine.channel.paused[:] = idle

    after, expected = paused.run(3).engine.state_dict(), whole.run(3).engine.state_dict()

    assert (paused.state.steps == np.where(idle, 3, 6)).all()
    assert not paused.state.num_events[idle].any()
    for name in filter(lambda name: name.startswith(("units/", "shots/")), before):
        assert same([before[name][idle], expected[name][~idle]], [after[name][idle], after[name][~idle]]), name


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("scripts", [("random", "lined_attack"), ("seq_fire", "march")])
def test_what_holds_throughout_a_battle(task, scripts):
    env = make_env(task, num_envs=2 if task == "uhmap_huge" else 8)
    world, radius = env.engine.state, env.engine.traits["radius"]
    closest = np.inf
    for _ in range(80):
        env.step(scripted(env, *scripts))
        gaps = np.linalg.norm(world.position[:, :, None] - world.position[:, None], axis=-1) - radius - radius[:, None]
        pairs = world.alive[:, :, None] & world.alive[:, None] & ~np.eye(len(radius), dtype=bool)
        closest = min(closest, gaps[pairs].min())

        assert (np.linalg.norm(world.velocity[..., :2], axis=-1) <= 1.05 * world.max_speed).all()
        assert ((world.hp > 0) == world.alive).all()
        assert (world.hp <= env.engine.units["max_hp"]).all()
        assert (np.abs(world.position[..., :2]).max(axis=-1) + radius < 10_000)[world.alive].all()

    assert -0.02 < closest < 1  # bodies did touch, and never sank into each other
