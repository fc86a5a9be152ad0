import numpy as np
import pytest
from gymnasium import spaces

from hmp_pl.envs.catalogue import open_env
from hmp_pl.envs.outside.grouping import group_teams, type_names
from hmp_pl.errors import EnvFailure, UserError
from tests.envs.pettingzoo_envs.games import VECTOR, Puppet
from tests.envs.pettingzoo_envs.opening import game_settings, open_puppet, play

TWO = spaces.Discrete(2)
BOARD = spaces.Box(0, 1, (2, 3, 1), np.int8)
ORDERS = spaces.Dict(cell=spaces.Discrete(6), verb=spaces.Discrete(3, start=1))
ARGUMENT = {"cell": {"points_at": "cells", "used_with": [3]}}


def seeing(space, observation, **changes):
    return open_puppet({"agent_0": (space, TWO, observation, {})}, **changes).observe(0)


def acting_in(space, info=None, **changes):
    return open_puppet({"agent_0": (BOARD, space, np.zeros((2, 3, 1)), info or {})}, **changes)


def test_nested_parts_become_one_vector_with_choices_one_hot():
    inner = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 2]), spaces.MultiBinary(2)])
    space = spaces.Dict(a=VECTOR, b=inner, c=spaces.Text(3))
    view = seeing(space, {"a": [5, 6], "b": (0, [1, 0], [1, 1]), "c": "hi"}, parts={"c": "ignored"})
    assert view.own[0, 0].tolist() == [5, 6, 0, 1, 0, 0, 1, 1, 0, 1, 1]


@pytest.mark.parametrize(
    ("space", "parts", "axes", "factor"),
    [
        pytest.param(spaces.Box(0, 255, (2, 3, 4), np.uint8), {}, (2, 0, 1), 1, id="picture"),
        pytest.param(spaces.Box(0, 1, (2, 3, 4), np.int8), {}, (2, 0, 1), 255, id="board"),
        pytest.param(spaces.Box(-1, 1, (2, 3, 3)), {}, (0, 1, 2), 1, id="square planes"),
        pytest.param(spaces.Box(-9, 9, (2, 3, 4), np.int8), {"observation": "planes"}, (0, 1, 2), 1, id="told planes"),
    ],
)
def test_grids_have_their_channels_first(space, parts, axes, factor):
    space.seed(0)
    shown = space.sample()
    assert (seeing(space, shown, parts=parts).grid[0, 0] == shown.transpose(axes).astype(float) * factor).all()


def test_a_picture_stacked_with_other_planes_is_scaled_to_one():
    space = spaces.Tuple([spaces.Box(0, 255, (1, 2), np.uint8), spaces.Box(-5, 5, (1, 2, 1))])
    view = seeing(space, (np.array([[51, 255]], np.uint8), np.array([[[-3.0], [4.0]]])))
    assert view.grid[0, 0] == pytest.approx(np.array([[[0.2, 1]], [[-3, 4]]]))


def test_each_agent_sees_its_own_entities_and_no_padding():
    table, sequence = spaces.Dict(entities=spaces.Box(-9, 9, (3, 2))), spaces.Sequence(VECTOR)
    stage = {
        "a_0": (table, TWO, {"entities": np.array([[1, 2], [0, 0], [3, 4]])}, {}),
        "a_1": (sequence, TWO, (np.array([0, 0]), np.array([5, 6])), {}),
        "a_2": (sequence, TWO, (), {}),
    }
    view = open_puppet(stage, max_entities=2).observe(0)
    assert (view.views[0] >= 0).tolist() == [[True, False, True], [True, True, False], [False] * 3]
    assert view.dense()[0, :2].tolist() == [[[1, 2], [0, 0], [3, 4]], [[0, 0], [5, 6], [0, 0]]]
    with pytest.raises(EnvFailure, match=r"raise env\.max_entities"):
        open_puppet(stage, max_entities=1)


def test_teammates_who_count_from_other_starts_are_each_described():
    stage = {f"a_{place}": (VECTOR, spaces.Discrete(2, start=start), [0, 0], {}) for place, start in enumerate([-1, 5])}
    env = open_puppet(stage)
    play(env, 1)

    assert [part["starts"] for (part,) in env.spec.teams[0].action_parts] == [[-1], [5]]
    assert Puppet.received == [{"a_0": 0, "a_1": 6}]


def test_smaller_teammates_are_padded():
    stage = {
        "speaker_0": (spaces.Box(0, 9, (1,)), TWO, [7], {}),
        "listener_0": (VECTOR, spaces.Discrete(4), [8, 9], {}),
    }
    env = open_puppet(stage)
    assert env.spec.teams[0].type_names == ("speaker", "listener")
    assert env.spec.teams[0].agent_names == ("speaker_0", "listener_0")
    assert env.observe(0).own[0].tolist() == [[7, 0], [8, 9]]
    assert env.observe(0).legal[0].tolist() == [[True, True, False, False], [True] * 4]
    with pytest.raises(UserError, match="does not allow"):
        play(env, 3)


@pytest.mark.parametrize(
    ("space", "picks", "expected"),
    [
        (spaces.Discrete(3, start=-1), [0], -1),
        (spaces.MultiDiscrete([2, 3], start=[5, 0]), [1, 2], [6, 2]),
        (spaces.MultiBinary(2), [0, 1], [0, 1]),
        (spaces.Box(-1, 1, (2,), np.int32), [0, 2], [-1, 1]),
        (spaces.Tuple([TWO, spaces.Dict(x=spaces.MultiDiscrete([4]))]), [1, 3], (1, {"x": [3]})),
    ],
)
def test_picks_arrive_as_actions_of_the_space(space, picks, expected):
    play(acting_in(space), picks)
    np.testing.assert_equal(Puppet.received, [{"agent_0": expected}])


@pytest.mark.parametrize("mask", [{"verb": [0, 1, 1], "cell": np.zeros(6)}, np.array([0] * 6 + [0, 1, 1])])
def test_the_main_head_comes_first_and_masks_follow_it(mask):
    env = acting_in(ORDERS, {"action_mask": mask}, heads=ARGUMENT)
    heads = [(head.size, head.points_at, head.used_with) for head in env.spec.teams[0].heads]
    assert heads == [(3, None, None), (6, "cells", (2,))]
    assert env.observe(0).legal[0, 0].tolist() == [0, 1, 1, 1, 0, 0, 0, 0, 0]
    play(env, [2, 0])
    assert Puppet.received == [{"agent_0": {"cell": 0, "verb": 3}}]


def test_an_illegal_move_in_a_parallel_game_costs_and_is_replaced():
    mask = {"verb": [1, 1, 1], "cell": [0, 0, 0, 0, 1, 1]}
    env = acting_in(ORDERS, {"action_mask": mask}, heads=ARGUMENT, illegal="penalise", illegal_reward=-5, idle_action=2)
    assert env.observe(0).legal.all()
    rewards = [play(env, picks).teams[0].reward.item() for picks in ([2, 5], [2, 0], [0, 0])]
    assert rewards == [1, -4, 1]  # the last one's cell is not used
    assert [one["agent_0"]["verb"] for one in Puppet.received] == [3, 2, 1]


@pytest.mark.parametrize(
    ("names", "grouping", "turn_based", "expected"),
    [
        ("agent_0 agent_1", "auto", False, [[0, 1]]),
        ("0 1", "auto", False, [[0, 1]]),
        ("agent_0 agent_1", "auto", True, [[0], [1]]),
        ("player_0 player_1", "auto", False, [[0], [1]]),
        ("player_0 player_1", "together", True, [[0, 1]]),
        ("red_tank_0 blue_tank_0 red_drone_1", "auto", False, [[0, 2], [1]]),
        ("team0_tank_0 team1_tank_0", "auto", False, [[0], [1]]),
        ("a_0 a_1 b_0", (("a_1", "b*"), ("a_0",)), False, [[1, 2], [0]]),
    ],
)
def test_teams(names, grouping, turn_based, expected):
    assert group_teams(names.split(), grouping, turn_based=turn_based) == expected


def test_types_drop_the_number():
    assert type_names(["red_tank_10", "red_drone2", "7"], "auto") == ["red_tank", "red_drone", "agent"]


@pytest.mark.parametrize(
    ("seen", "acted", "changes", "message"),
    [
        (VECTOR, spaces.Text(3), {}, "a_0 acts in Text.*not supported"),
        (spaces.Text(3), TWO, {}, "a_0 observes Text.*env.parts.observation=ignored"),
        (VECTOR, TWO, {"parts": {"observation": "grid"}}, "does not suit.*choose from vector, ignored"),
        (VECTOR, TWO, {"parts": {"observaton": "vector"}}, "did you mean 'observation'"),
        (spaces.Tuple([BOARD, spaces.Box(0, 1, (4, 4, 1))]), TWO, {}, "grids of several sizes"),
        (VECTOR, ORDERS, {"heads": ARGUMENT}, "the head has 6 and its agents observe 0"),
        (VECTOR, ORDERS, {"heads": {"cell": {"used_with": [0]}}}, "'verb', which are 1 to 3"),
        (VECTOR, TWO, {"heads": {"action": {"used_with": [0]}}}, "leave it out for the main head"),
        (VECTOR, TWO, {"heads": {"move": {}}}, "unknown head"),
        (VECTOR, spaces.Discrete(10**9), {}, "actions are more than the limit"),
        (spaces.Discrete(10**9), TWO, {}, "features in a vector are more than the limit"),
        (VECTOR, TWO, {"teams": [["b_*"]]}, "matches no agent; the agents are a_0"),
        (VECTOR, TWO, {"teams": [["a_*"], ["*"]]}, "places 'a_0' 2 times"),
        (VECTOR, TWO, {"teams": "all"}, "teams: should be auto, together, apart"),
        (VECTOR, TWO, {"workers": -1}, "workers: should be auto or 0 to 256"),
        (VECTOR, TWO, {"headline": "win_rate"}, "needs a second team"),
    ],
)
def test_mistakes_are_explained(seen, acted, changes, message):
    with pytest.raises(UserError, match=message):
        open_puppet({"a_0": (seen, acted, None, {})}, **changes)


def test_an_update_too_large_to_keep_is_refused():
    Puppet.stage = {"a_0": (spaces.Box(0, 255, (1024, 1024, 1), np.uint8), TWO, None, {})}
    settings = game_settings(kwargs={"puppet": True}, num_envs=64)
    open_env(settings, rollout_steps=63)
    with pytest.raises(UserError, match=r"8,192 observations .* take 8\.0 GiB; the limit is 4 GiB"):
        open_env(settings, rollout_steps=128)


@pytest.mark.parametrize(
    ("observation", "info", "message"),
    [
        ([1], {}, r"shape \(1,\) does not fit"),
        ([1, np.inf], {}, "NaN or infinite"),
        (None, {}, "given no observation"),
        ([1, 2], {"action_mask": [1]}, "action_mask of 1 entries"),
    ],
)
def test_observations_that_break_their_promise_stop_the_run(observation, info, message):
    with pytest.raises(EnvFailure, match=message):
        open_puppet({"a_0": (VECTOR, TWO, observation, info)})
