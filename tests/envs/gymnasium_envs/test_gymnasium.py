"""Gymnasium environments, with one agent or several."""

import functools
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from lbforaging.foraging import ForagingEnv

from hmp_pl.api import evaluate
from hmp_pl.commands.composition import load_config
from hmp_pl.envs.catalogue import describe_env, kind_named, open_env
from hmp_pl.envs.outside import games
from hmp_pl.envs.protocol import TeamActions
from hmp_pl.errors import EnvFailure, NotAllowed, UserError
from hmp_pl.runs.trust import require_allowed
from tests.envs.pettingzoo_envs.opening import TINY, play
from tests.helpers import TRAIN, run

PAIR = "tests.envs.gymnasium_envs.games:Pair-v0"
SCALARS = {"reward": 1.0, "terminated": False}


@functools.cache
def config_of(*overrides):
    return load_config([*overrides, "env.num_envs=1", "env.workers=0"])


def settings(**changes):
    return config_of("env=gymnasium", f"env.id={PAIR}").env.with_values(changes)


def started(task):
    env = open_env(task)
    env.reset(0)
    return env


def episode(env, *picks):
    steps = [play(env, *picks)]
    while not len(steps[-1].ended.worlds):
        steps.append(play(env, *picks))
    return steps


def flags(step):
    return step.teams[0].terminated[0].tolist(), step.teams[0].truncated[0].tolist()


@pytest.mark.parametrize(
    ("changes", "agents", "heads"),
    [
        ({"id": "CartPole-v1"}, 1, 1),
        ({"id": "Blackjack-v1"}, 1, 1),
        ({}, 2, 1),
        ({"kwargs": {"answers": {"reward": 1.0}}}, 2, 1),
        ({"kwargs": {"answers": SCALARS, "n_agents": 2}}, 2, 1),
        ({"kwargs": {"answers": SCALARS, "n_agents": 1}}, 1, 2),
        ({"kwargs": {"answers": SCALARS}, "agents": "several"}, 2, 1),
        ({"kwargs": {"answers": SCALARS}, "agents": "one"}, 1, 2),
    ],
)
def test_tuples_are_agents_only_on_evidence(changes, agents, heads):
    env = started(settings(**changes))
    play(env, 0)

    assert [(team.num_agents, len(team.heads)) for team in env.spec.teams] == [(agents, heads)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kwargs": {"answers": SCALARS}}, "set env.agents=several or env.agents=one"),
        ({"id": "CartPole-v1", "agents": "several"}, "needs Tuples of one length"),
        ({"id": "CartPool-v1"}, "Did you mean: `CartPole`"),
        ({"id": "nowhere:Game-v0"}, "env.id=nowhere:Game-v0: 'nowhere' is neither installed"),
        ({"id": "a:b:Game-v0"}, "should be a Gymnasium id"),
        ({"kwargs": {"colour": 1}}, "'colour'.*check env.kwargs"),
    ],
)
def test_what_cannot_be_played_is_refused_before_training(changes, message):
    with pytest.raises(UserError, match=message):
        describe_env(settings(**changes))


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"reward": [1, 2, 3]}, "the reward should have an entry for each of the 2 agents"),
        ({"reward": "much"}, "the reward of 'agent_0' should be one finite number"),
        ({"terminated": [False, "yes"]}, r"terminated\['agent_1'\] should be True or False"),
        ({"observation": [[1], [1, 2]]}, "for agent_1, an observation of shape"),
        ({"extra": 0}, r"step\(\) must return .* 6 values"),
    ],
)
def test_a_breach_names_the_environment_and_the_cause(answers, message):
    with pytest.raises(EnvFailure, match=f"Pair-v0: {message}"):
        play(started(settings(kwargs={"answers": answers, "n_agents": 2})), 0)


@pytest.mark.parametrize(
    ("changes", "answers", "paid", "returns"),
    [
        ({}, {}, [4, 4], [8]),
        ({"rewards": "own"}, {}, [1, 3], [8]),
        ({}, {"reward": 5}, [5, 5], [10]),
        ({"rewards": "own"}, {"reward": 5}, [2.5, 2.5], [10]),
    ],
)
def test_the_score_is_the_sum_however_the_agents_are_paid(changes, answers, paid, returns):
    steps = episode(started(settings(kwargs={"lives": [2, 2], "answers": answers}, **changes)), [[0], [2]])

    assert steps[0].teams[0].reward.tolist() == [paid]
    assert steps[-1].ended.score.tolist() == [returns]


def test_rivals_share_nothing():
    last = episode(started(settings(kwargs={"lives": [1, 1]}, teams="apart")), 0, 2)[-1]

    assert [team.reward.item() for team in last.teams] == [1, 3]
    assert last.ended.ranking.tolist() == [[1, 0]]


def test_an_agent_that_has_finished_takes_its_first_action_while_the_other_plays_on():
    steps = episode(started(settings(kwargs={"lives": [1, 3]})), 2)

    assert flags(steps[0]) == ([True, False], [False, False])
    assert steps[-1].ended.returns.tolist() == [[(3 + 1 + 1) + 3 * 3]]


def test_each_agent_gets_its_own_mask_from_the_info():
    masks = [[1, 0, 1], [0, 1, 0]]

    assert started(settings(kwargs={"mask": masks})).observe(0).legal[0].tolist() == masks


@pytest.mark.parametrize(
    ("kwargs", "time_limit", "is_cut"),
    [
        ({"max_steps": 3}, "auto", True),
        ({"max_steps": 4}, "auto", False),
        ({"max_steps": 3}, None, False),
        ({}, 3, True),
        ({"max_episode_steps": 3, "lives": [9, 9]}, "auto", True),
        ({"max_episode_steps": 3, "max_steps": 3}, "auto", False),  # both flags are up, so the end is real
        ({"max_episode_steps": 3}, 3, True),
    ],
)
def test_a_time_limit_is_a_truncation(kwargs, time_limit, is_cut):
    steps = episode(started(settings(kwargs={"lives": [3, 3], **kwargs}, time_limit=time_limit)), 0)

    assert (len(steps), *flags(steps[-1])) == (3, [not is_cut] * 2, [is_cut] * 2)
    if is_cut:
        assert steps[-1].teams[0].final_observation.own.tolist() == [[[3], [3]]]


@pytest.mark.parametrize(
    ("changes", "length"),
    [
        ({"kwargs": {"lives": [3, 3], "max_steps": 3}}, 3),
        ({"id": "lbforaging:Foraging-8x8-2p-2f-coop-v3"}, 50),
        ({"kwargs": {"lives": [2001, 2001]}}, 2001),
    ],
)
def test_by_default_an_episode_ends_when_and_how_the_environment_says(changes, length):
    steps = episode(started(settings(**changes)), 0)

    assert (len(steps), *flags(steps[-1])) == (length, [True, True], [False, False])


def test_a_time_limit_wrapper_is_waited_for_however_long_it_is(monkeypatch):
    monkeypatch.setattr(games, "_ENDLESS_STEPS", 5)
    steps = episode(started(settings(kwargs={"max_episode_steps": 9})), 0)

    assert (len(steps), steps[-1].ended.end_reasons) == (9, ("truncated",))


@pytest.mark.parametrize("mask", [None, [[0, 1, 1], [1, 0, 1]]])
def test_the_final_observation_allows_what_the_environment_allows(mask):
    last = episode(started(settings(kwargs={"max_episode_steps": 2, "mask": mask})), 2)[-1]

    assert last.teams[0].final_observation.legal[0].tolist() == (mask or [[1, 1, 1]] * 2)


@pytest.mark.parametrize(("preset", "length"), [("foraging", 50), ("foraging_2s", 50), ("rware", 500)])
def test_the_benchmarks_are_truncated_though_their_libraries_terminate(preset, length):
    steps = episode(started(config_of(f"env={preset}").env), 0)

    assert (len(steps), steps[-1].ended.end_reasons) == (length, ("truncated",))


def test_loading_all_the_food_scores_one_and_terminates_even_in_the_last_step(monkeypatch):
    def between_the_players(self, *_, **__):
        self.players[0].position, self.players[1].position = (3, 2), (3, 4)
        self.field[3, 3] = self._food_spawned = 2

    monkeypatch.setattr(ForagingEnv, "spawn_food", between_the_players)
    env = started(config_of("env=foraging").env)
    for _ in range(49):
        play(env, 0)
    last = play(env, 5)

    assert last.ended.score.item() == pytest.approx(1)
    assert flags(last) == ([True, True], [False, False])


def test_workers_play_the_same_episodes():
    def seen(workers):
        with closing(started(settings(id="CartPole-v1", num_envs=2, workers=workers))) as env:
            for _ in range(25):
                env.step([TeamActions(np.ones((2, 1, 1), np.int64))])
            return env.observe(0).own

    np.testing.assert_array_equal(seen(0), seen(1))


def test_a_preset_needs_no_approval_unless_it_is_changed_or_a_local_module_has_its_name(tmp_path, monkeypatch):
    shipped = config_of("env=foraging")
    changes = [{"env.id": "CartPole-v1"}, {"env.id": "lbforaging:Other-v0"}, {"env.kwargs.sight": 1}]
    monkeypatch.chdir(tmp_path)

    require_allowed(Path("run"), "theirs", shipped)
    for change in changes:
        with pytest.raises(NotAllowed):
            require_allowed(Path("run"), "theirs", shipped.with_values(change))
    (tmp_path / "download").mkdir()
    (tmp_path / "download" / "lbforaging.py").touch()
    monkeypatch.chdir(tmp_path / "download")
    with pytest.raises(NotAllowed):
        require_allowed(Path("run"), "theirs", shipped)


def test_a_run_loads_for_its_owner_and_imports_nothing_for_anybody_else(tmp_path, monkeypatch):
    entry = "gymnasium.envs.classic_control:CartPoleEnv"
    module = f"import gymnasium\nopen('ran', 'w').close()\ngymnasium.register('our/Pole-v0', '{entry}')\n"
    (tmp_path / "our_poles.py").write_text(module)
    line = [*TRAIN, "env=gymnasium", "env.id=our_poles:our/Pole-v0", "run_dir=run", "max_updates=1", *TINY]
    assert run(line, tmp_path).returncode == 0
    (tmp_path / "ran").unlink()
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    with monkeypatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path / "another_user"))
        with pytest.raises(UserError, match=r"env\.id=our_poles:our/Pole-v0"):
            evaluate("run", episodes=1)
    assert not (tmp_path / "ran").exists()
    assert evaluate("run", episodes=1)["mean_return"] > 1


def test_names_stay_true():
    assert config_of("env=foraging", "env.id=CartPole-v1").env.name == "CartPole-v1"
    with pytest.raises(UserError, match="write env=foraging"):
        config_of("env=gymnasium", "env.id=CartPole-v1", "env.name=foraging")


@pytest.mark.parametrize(("stored", "composed"), [(PAIR, PAIR), ("${oc.env:HOME}", "None")])
def test_a_report_passes_only_a_plain_id_to_hydra(stored, composed):
    assert load_config(kind_named("gymnasium").nearest_preset({"env.id": stored})).env.id == composed


def test_continuous_actions_reach_one_agent_and_several():
    assert [head.bounds for head in describe_env(config_of("env=pendulum").env).teams[0].heads] == [(-2, 2)]
    steps = episode(started(settings(kwargs={"lives": [1, 2], "continuous": True}, rewards="own")), [[0.5], [-0.25]])

    assert [step.teams[0].reward.tolist() for step in steps] == [[[0.5, -0.25]], [[0, -0.25]]]
