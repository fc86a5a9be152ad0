import re
from contextlib import closing

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from hmp_pl.api import TeamActions, UserError, make_env, parallel_env
from hmp_pl.commands.composition import group_options, load_config
from hmp_pl.envs.catalogue import open_env
from hmp_pl.envs.exported import ExportedEnv
from tests.envs.pettingzoo_envs.opening import game_settings
from tests.helpers import ROOT

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # how PettingZoo's tests report lesser faults


def play_out(env, seed=0):
    """Always the first action. Yields what each step returns."""
    env.reset(seed=seed)
    while env.agents:
        yield env.step(dict.fromkeys(env.agents, 0))


@pytest.mark.parametrize("task", [name for name in group_options("env") if name.startswith("uhmap_")])
def test_pettingzoos_own_tests_pass(task):
    settings = load_config([f"env={task}", "env.num_envs=1", "env.max_steps=6"]).env

    def make():
        return ExportedEnv(open_env(settings), task, {}, remove_dead=False)

    with closing(make()) as env:
        parallel_api_test(env)
        observations, _ = env.reset(seed=0)
        assert all(env.observation_space(agent).contains(seen) for agent, seen in observations.items())
        assert env.state_space.contains(env.state())
    parallel_seed_test(make)


def test_a_battle_is_the_one_that_the_batched_environment_plays():
    batched, exported = make_env(["env.num_envs=1"]), parallel_env(scripts={1: "standard"})
    batched.reset(3)
    actions = [TeamActions(np.zeros((1, 10, 1), int)), TeamActions(scripted={"lined_attack": np.ones(1, bool)})]
    for observations, rewards, terminations, _, infos in play_out(exported, seed=3):
        result, view = batched.step(actions), batched.observe(0)
        assert list(rewards.values()) == result.teams[0].reward[0].tolist()
        assert set(terminations.values()) == {len(result.ended.worlds) == 1}
        if exported.agents:
            seen = observations["team0_missile_1"]
            expected = np.concatenate([view.own[0, 1], np.nan_to_num(view.dense()[0, 1]).ravel()])
            assert (seen["observation"] == expected).all()
            assert (seen["action_mask"] == view.legal[0, 1]).all()
            assert [info["alive"] for info in infos.values()] == view.alive[0].tolist()
    assert infos["team0_drone_0"]["result"] == ["win", "loss", "draw"][result.ended.ranking[0, 0]]


def test_the_dead_can_leave_at_once():
    env = parallel_env(scripts={0: "lined_attack"}, remove_dead=True)
    assert any(0 < len(env.agents) < 10 for _ in play_out(env))
    parallel_api_test(env)


def test_any_environment_can_be_exported_with_its_late_joiners_and_truncations():
    lives = {"red_0": [0, 3, "cut"], "red_1": [1, 2, "dies"], "blue_0": [0, 3, "dies"]}
    env = ExportedEnv(open_env(game_settings(kwargs={"lives": lives})), "lives", {1: "random"}, remove_dead=False)
    steps = list(play_out(env))
    assert [list(step[2].values()) for step in steps] == [[False, False], [False, True], [False]]
    assert (steps[2][3], steps[2][0]["team0_red_0"]["observation"][0]) == ({"team0_red_0": True}, 3)
    parallel_api_test(env)


def test_resets_without_a_seed_go_on_to_new_episodes():
    env, states = parallel_env(), []
    for seed in (5, None, 5, None):
        env.reset(seed=seed)
        states.append(env.state().tobytes())
    assert states[0] == states[2] != states[1] == states[3]


def test_mistakes_are_explained():
    with pytest.raises(UserError, match="at least one must be left to you"):
        parallel_env(scripts={2: "random"})
    env = parallel_env()
    with pytest.raises(UserError, match="call reset first"):
        env.step({})
    env.reset()
    with pytest.raises(UserError, match=r"team0_drone_0 needs an action in Discrete\(19\), got 99"):
        env.step(dict.fromkeys(env.agents, 99))


def test_the_example_in_the_manual_plays_a_battle():
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "pettingzoo.md").read_text("utf-8"), re.DOTALL)[1], names)
    assert names["infos"]["team0_drone_0"]["result"] in ("win", "loss", "draw")
