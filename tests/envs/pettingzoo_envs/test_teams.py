from contextlib import closing

import numpy as np
import pytest

from hmp_pl.envs.catalogue import describe_env
from hmp_pl.envs.outside.settings import PettingZooSettings
from hmp_pl.envs.protocol import TeamActions
from hmp_pl.errors import UserError
from tests.envs.pettingzoo_envs import sums
from tests.envs.pettingzoo_envs.opening import game_settings, open_game, open_sums, play
from tests.envs.pettingzoo_envs.sums import Joint, Turns

TUPLES = [["red", 0], ["red", 1]]


def teams_of(spec):
    return " | ".join(" ".join(team.agent_names) for team in spec.teams)


@pytest.mark.parametrize(
    ("base", "agents", "pay", "expected", "headline"),
    [
        (Turns, ["a_0", "a_1"], "shared", "a_0 a_1", "return"),
        (Turns, ["a_0", "a_1"], "zero_sum", "a_0 | a_1", "win_rate"),
        (Turns, ["a_0", "a_1", "a_2"], "zero_sum", "a_0 | a_1 | a_2", "win_rate"),
        (Turns, ["a_0", "a_1", "a_2", "a_3"], "pairs", "a_0 a_2 | a_1 a_3", "win_rate"),
        (Turns, ["cook", "waiter"], "shared", "cook waiter", "return"),
        (Joint, ["player_0", "player_1"], "shared", "player_0 player_1", "return"),
        (Joint, ["red_0", "blue_0"], "own", "red_0 | blue_0", "win_rate"),
        (Joint, ["red_0", "blue_0"], "time", "red_0 | blue_0", "win_rate"),
        (Joint, TUPLES, "own", "red_0 red_1", "return"),
    ],
)
def test_teams_follow_the_rewards(base, agents, pay, expected, headline):
    spec = open_sums(base, {"agents": agents, "pay": pay}).spec
    assert (teams_of(spec), spec.headline) == (expected, headline)


@pytest.mark.parametrize(("pay", "found"), [("own", "neither shared nor opposed"), ("time", "never varied")])
def test_without_evidence_the_user_is_asked(pay, found):
    with pytest.raises(UserError, match=f"sums: cannot tell whether a_0, a_1 .*{found}; set env.teams=together"):
        open_sums(Turns, {"pay": pay})
    assert teams_of(open_sums(Turns, {"pay": pay}, teams="apart").spec) == "a_0 | a_1"


def test_rivals_that_are_named_like_allies_are_refused():
    def play_on(env):
        for picks in np.random.default_rng(0).integers(2, size=(200, 1, 2, 1)):
            env.step([TeamActions(picks)])

    play_on(open_sums(kwargs={"pay": "own"}))
    play_on(open_sums(kwargs={"pay": "zero_sum"}, teams="together"))
    with pytest.raises(UserError, match=r"a_0, a_1 cancel out.*env\.teams=apart"):
        play_on(open_sums(kwargs={"pay": "zero_sum"}))


def test_workers_are_told_the_teams():
    settings = {"id": sums.__name__, "api": "aec", "kwargs": {"pay": "shared"}, "workers": 1}
    with closing(open_game(**settings)) as env:
        assert play(env, 1).teams[0].reward.tolist() == [[1, 1]]


def test_the_trial_leaves_the_global_generator_alone():
    before = np.random.get_state()
    open_sums(Turns, {"pay": "shared"})
    np.testing.assert_equal(np.random.get_state(), before)


@pytest.mark.parametrize(
    ("api", "kwargs", "expected"),
    [("aec", {"pay": "shared"}, "a_0 | a_1"), ("parallel", {"agents": TUPLES}, "('red', 0) | ('red', 1)")],
)
def test_a_run_stored_without_the_newer_keys_keeps_its_teams(api, kwargs, expected):
    stored = game_settings(id=sums.__name__, api=api, kwargs=kwargs).model_dump(
        exclude={"group_by", "empty_mask", "step_timeout"}
    )
    assert teams_of(describe_env(PettingZooSettings.parse(stored))) == expected
