import numpy as np
import pytest

from hmp_pl.api import TeamActions, evaluate, load_policy, make_env
from hmp_pl.commands.composition import load_config
from hmp_pl.commands.resuming import resumed_config
from hmp_pl.errors import UserError
from tests.helpers import HMP_PL, differences, resume, rows, run, train, training_state

POST = "env=uhmap_attack_post"
PLAIN = [f"env.curriculum.{one}" for one in ("shift=0", "shift_prob=1", "delay=0", "delay_prob=1")]
TOWER = "env.curriculum.units.tower"
SMALL = "env.teams=[[drone,missile,laser,missile,laser,drone],[drone,missile,laser,missile,laser,drone]]"


def started(stage, *overrides, worlds=200):
    env = make_env([*PLAIN, *overrides, f"env.num_envs={worlds}"])
    env.set_stage(stage)
    env.reset(3)
    return env


def play(env, steps, scripts):
    """The units' hit points after each step."""
    everywhere, seen = np.ones(env.num_envs, bool), []
    for _ in range(steps):
        env.step([TeamActions(None, {script: everywhere}) for script in scripts])
        seen.append(env.engine.state.hp * env.engine.state.alive)
    return np.array(seen)


def test_the_ranges_move_to_the_tasks_own_values():
    given = (POST, f"{TOWER}.hp.start=[10,20]", f"{TOWER}.laser_damage.start=[10,30]")
    found = {}
    for stage in (0, 0.5, 1, None):
        engine = (env := started(stage, *given)).engine
        hp, damage = engine.units["hp"][:, -1], env.games.values[:, 0]
        found[stage] = (hp.min(), hp.max(), round(damage.min()), round(damage.max()))
    assert found == {0: (10, 20, 10, 30), 0.5: (55, 60, 40, 50), 1: (100, 100, 70, 70), None: (100, 100, 70, 70)}


@pytest.mark.parametrize(
    ("task", "scripts", "key", "value"),
    [
        ("uhmap_attack_post", ("escape_green", "passive"), "tower.laser_damage", 20),
        ("uhmap_adversial", ("seq_fire", "idle"), "laser.speed", 1500),
        ("uhmap_adversial", ("seq_fire", "idle"), "missile.damage", 5),
    ],
)
def test_a_drawn_value_plays_as_the_task_with_that_value(task, scripts, key, value):
    bare = (f"env={task}", "env.curriculum=null")
    drawn = play(started(0, *bare, f"env.curriculum.units.{key}.start={value}", worlds=3), 60, scripts)
    assert np.array_equal(drawn, play(started(None, *bare, f"env.units.{key}={value}", worlds=3), 60, scripts))
    assert not np.array_equal(drawn, play(started(None, *bare, worlds=3), 60, scripts))


@pytest.mark.parametrize(("shift", "longest"), [(3000, 3000), (50_000, 6800)])
def test_a_shift_moves_all_units_together_and_keeps_them_inside_the_walls(shift, longest):
    own, shifted = (started(stage, f"env.curriculum.shift={shift}", worlds=500).engine.state for stage in (None, 0))

    moved = shifted.position - own.position
    assert np.abs(moved - moved[:, :1]).max() < 0.01
    assert not moved[..., 2].any()
    lengths = np.linalg.norm(moved[:, 0], axis=1)
    assert np.quantile(lengths, [0, 0.5, 1]) == pytest.approx([0, longest / 2, longest], abs=0.06 * longest)
    assert len({tuple(signs) for signs in np.sign(moved[:, 0, :2]).tolist()}) == 4
    assert np.linalg.norm(shifted.position[..., :2], axis=2).max() < 10_000 - 65


def test_a_share_of_the_episodes_can_keep_the_tasks_own_start():
    given = ("env.curriculum.shift=3000", "env.curriculum.shift_prob=0.25")
    own, shifted = (started(stage, *given, worlds=800).engine.state for stage in (None, 0))

    lengths = np.linalg.norm(shifted.position[:, 0] - own.position[:, 0], axis=1)
    assert (lengths > 0).mean() == pytest.approx(0.25, abs=0.05)
    assert np.median(lengths[lengths > 0]) == pytest.approx(1500, abs=300)


def test_a_script_can_be_held_back_in_a_share_of_the_episodes():
    def steps_before_it_moves(stage):
        env = started(stage, "env.curriculum.delay=8", "env.curriculum.delay_prob=0.5", worlds=900)
        start, moved = env.engine.state.position[..., :2].copy(), []
        for _ in range(14):
            play(env, 1, ("idle", "seq_fire"))
            moved.append(np.abs(env.engine.state.position[..., :2] - start)[:, 11:19].max(axis=(1, 2)) > 30)
        return np.argmax(moved, axis=0)

    own, delayed = map(steps_before_it_moves, (None, 0))

    # Cars land during the first step, so a delay of one does not show.
    assert np.bincount(delayed - own) / 900 == pytest.approx([0.5 + 2 / 18, *[1 / 18] * 7], abs=0.04)


def test_nobody_is_shifted_among_the_cubes():
    own, shifted = (started(stage, "env=uhmap_formation", "opponent=self_play", worlds=8) for stage in (None, 0))
    assert np.array_equal(own.engine.state.position, shifted.engine.state.position)


@pytest.mark.parametrize("override", [PLAIN, ["env.curriculum=null"]])
def test_a_resume_cannot_switch_the_curriculum_off(override):
    saved = load_config(["opponent=self_play"])
    with pytest.raises(UserError, match=r"env\.curriculum\.shift=3000\.0, and a resume cannot change"):
        resumed_config(saved, load_config(override), override)
    assert resumed_config(plain := load_config(PLAIN), load_config(override), override) == plain


def paid_for_waiting(stage, *overrides):
    env = started(stage, "env.max_steps=3", *overrides, worlds=8)
    steps = [env.step([TeamActions(None, {"idle": np.ones(8, bool)})] * 2) for _ in range(3)]
    return steps[-1].ended


def test_a_time_out_can_cost_both_teams_in_training_and_still_has_its_winner():
    own, training = (paid_for_waiting(stage, "env.curriculum.reward.time_out=-0.5") for stage in (None, 0))

    assert set(own.returns.ravel()) == {-1, 1}
    assert np.array_equal(training.returns, own.returns - 0.5)
    assert np.array_equal(training.ranking, own.ranking)


def test_training_can_be_paid_for_what_the_task_does_not_keep_track_of():
    near = paid_for_waiting(0, "env.curriculum.reward.object_distance=-1e-5")
    assert np.array_equal(near.returns, paid_for_waiting(None, "env.reward.object_distance=-1e-5").returns)
    assert not np.array_equal(near.returns, paid_for_waiting(None).returns)


def test_a_run_learns_from_the_curriculums_rewards_and_is_scored_by_the_tasks(tmp_path):
    given = ("env.max_steps=4", "env.curriculum.reward.time_out=-7", "evaluation.every_env_steps=128", "max_updates=1")
    (row,) = rows(folder := train(tmp_path / "run", *given))

    assert row["train/return"] == pytest.approx(-7 + 2 * row["train/win_rate"] - 1)
    assert abs(row["eval/return"]) <= 1
    assert abs(evaluate(folder, episodes=8)["mean_return"]) <= 1


@pytest.mark.parametrize(("who", "paid"), [("side=0", -8), ("side=1", 1), ("opponent=learner", -1)])
def test_a_curriculum_for_one_side_leaves_any_other_learner_its_task(tmp_path, who, paid):
    given = (POST, "env.max_steps=4", "env.curriculum={side:0,reward:{time_out:-7}}", "max_updates=1")
    assert rows(train(tmp_path, *given, who))[0]["train/return"] == paid


def test_self_play_shifts_a_battle_whatever_else_its_curriculum_holds():
    assert load_config(["opponent=self_play", "env.curriculum.reward.win=2"]).env.curriculum.shift > 0
    assert load_config(["opponent=self_play", "env.curriculum.shift=0"]).env.curriculum is None
    assert load_config(["opponent=self_play", "env=uhmap_three_teams"]).env.curriculum.shift > 0


@pytest.mark.parametrize(
    ("override", "varies"),
    [
        *((one, True) for one in ("seed=0", "algo=qmix", "opponent=seq_fire")),
        *((f"experiment={one}", False) for one in ("published", "mappo_paper", "any_roster")),
        *((one, False) for one in ("env=uhmap_large_scale", "opponent=learner", "opponent=adapting")),
    ],
)
def test_the_main_task_varies_its_starts_against_a_script(override, varies):
    curriculum = load_config([override]).env.curriculum

    assert bool(curriculum and curriculum.shift) == bool(curriculum and curriculum.delay) == varies


def test_scores_are_on_the_unchanged_task():
    easy = [f"{TOWER}.hp={{start:1,end:1}}", f"{TOWER}.laser_damage={{start:0,end:0}}"]
    found = [evaluate("random", env="uhmap_attack_post", overrides=one, episodes=8) for one in (easy, [])]
    assert (found[0]["win_rate"], found[0]["mean_length"]) == (0, found[1]["mean_length"])


def test_training_follows_the_stage_and_resumes_exactly(tmp_path):
    given = (POST, "env.max_steps=40", "env.curriculum.min_win_rate=0", "evaluation.every_env_steps=256")
    unbroken = train(tmp_path / "unbroken", *given, "max_updates=6")
    broken = train(tmp_path / "broken", *given, "max_updates=4")
    resume(broken, max_updates=6)

    assert differences(training_state(broken), training_state(unbroken)) == []
    share = load_policy(broken).task.curriculum.horizon_share
    assert [row["curriculum/stage"] for row in rows(broken)] == pytest.approx(np.minimum(1, np.arange(6) / 10 / share))
    held = train(tmp_path / "held", POST, "env.curriculum.min_win_rate=1", "max_updates=2")
    assert [row["curriculum/stage"] for row in rows(held)] == [0, 0]


def test_a_drawn_team_stands_as_a_roster_of_its_size_would():
    fixed = ("env.spawn.max_turn=0", "env.spawn.line_size=null")
    state = started(0, SMALL, *fixed, "env.curriculum.team_size.start=[2,5]").engine.state

    assert np.array_equal(state.alive[:, :6], state.alive[:, 6:])
    assert set(state.alive[:, :6].sum(axis=1)) == {2, 3, 4, 5}
    for alive, position in zip(state.alive[:4], state.position, strict=False):
        names = np.array(["drone", "missile", "laser", "missile", "laser", "drone"])[alive[:6]]
        roster = ",".join(names[position[:6][alive[:6], 0].argsort()])
        real = started(None, f"env.teams=[[{roster}],[{roster}]]", *fixed, worlds=1).engine.state
        assert sorted(position[alive].tolist()) == sorted(real.position[0].tolist())


@pytest.fixture(scope="module", params=["model.clock=false", "model.clock=true"])
def any_roster(tmp_path_factory, request):
    given = (SMALL, "env.curriculum.team_size.start=[2,6]", "algo.learning_rate=0.03", "max_updates=2", request.param)
    return train(tmp_path_factory.mktemp("any_roster"), *given)


def test_a_policy_plays_another_roster_as_its_own_with_the_others_dead(any_roster):
    from hmp_pl.runs.players import actor_for, find_contestant

    own = load_policy(any_roster)
    small = started(None, "env.teams=[[laser,drone,laser],[laser,drone,laser]]", worlds=4)
    play(small, 12, ("seq_fire", "march"))
    seen = small.observe(0)
    # The same scene, in the places that the trained roster has for those units.
    agents, rows_, actions = [2, 0, 4], [2, 0, 4, 8, 6, 10, 12], [*range(9), 11, 9, 13]
    whole = started(None, SMALL, worlds=4).observe(0).map(np.zeros_like)
    whole.entities[:, rows_], whole.alive[:, agents], whole.legal[..., 0] = seen.entities, seen.alive, True
    whole.views[:, agents] = np.where(seen.views < 0, seen.views, np.take(rows_, seen.views.clip(0)))
    whole.legal[np.ix_(range(4), agents, actions)] = seen.legal
    whole.own[np.ix_(range(4), agents, [*actions, 15])] = seen.own
    expected = own.probabilities(whole)[:, agents][..., actions]

    own.spec = small.spec.teams[0]
    own.actor = actor_for(find_contestant(str(any_roster)).saved, own.spec, small.spec, "small")

    assert (seen.views[..., 5:10] >= 0).any(), "enemies are in sight"
    assert expected[seen.alive].std(axis=0).max() > 0.01
    assert own.probabilities(seen) == pytest.approx(expected, abs=1e-5)


def test_only_a_policy_of_many_rosters_is_refitted_and_only_to_types_that_it_knows(any_roster, tmp_path):
    larger = "env.teams=[[laser,laser,laser,missile,laser,drone,missile],[drone,missile]]"
    done = run([*HMP_PL, "eval", any_roster, larger, "--episodes", "2"], tmp_path)
    assert done.returncode == 0, done.stderr
    with pytest.raises(UserError, match="cannot play"):
        evaluate("pretrained", overrides=[larger], episodes=2)
    with pytest.raises(UserError, match="cannot play"):
        evaluate(any_roster, env="uhmap_carrier", episodes=2)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([POST, "env.curriculum.units.towr.hp.start=1"], "did you mean 'tower'"),
        ([POST, f"{TOWER}.hp.start=0"], "curriculum.units.tower.hp goes too far"),
        ([POST, f"{TOWER}.hp.start=[9,3]"], r"should be \[lowest, highest\]"),
        ([POST, f"{TOWER}.cooldown.start=1"], "cooldown"),
        ([POST, f"{TOWER}.damage.start=1"], "would have no effect"),
        ([POST, "env.curriculum.units.attacker.catch_range.start=1"], "no value of the task's"),
        ([POST, "env.curriculum.team_size.start=2"], "the same roster"),
        (["env.curriculum.reward.timeout=1"], "curriculum.reward: .*did you mean 'time_out'"),
        (["env.curriculum.reward.flag=1"], "curriculum.reward: the reward counts a flag"),
        (["env.curriculum.reward={kill.x:1}"], "unknown key 'kill.x'"),
        (["env.curriculum.side=2"], "the teams are 0 to 1"),
        (["env.curriculum.shift=-1"], "env.curriculum.shift=-1"),
        (["env.curriculum.team_size.start=[2,11]"], "between 1 and the 10 units"),
    ],
)
def test_a_curriculum_that_cannot_work_is_refused(tmp_path, overrides, message):
    with pytest.raises(UserError, match=message):
        train(tmp_path / "run", *overrides)
    assert not (tmp_path / "run").exists()
