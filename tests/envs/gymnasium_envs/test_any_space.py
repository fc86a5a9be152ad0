"""Spaces of any shape, type and start are read truly, on the way in and on the way out."""

import functools
import json
import operator
from contextlib import closing

import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces

from hmp_pl.api import TeamActions, load_policy, train
from hmp_pl.envs.catalogue import describe_env
from hmp_pl.envs.legal import random_legal
from hmp_pl.envs.outside.settings import GymnasiumSettings
from hmp_pl.inference.export import export_policy
from tests.envs.gymnasium_envs.spaces import Echo, drawn
from tests.envs.gymnasium_envs.test_gymnasium import settings, started
from tests.envs.pettingzoo_envs.opening import TINY

ECHO = "tests.envs.gymnasium_envs.spaces:Echo-v0"
TWO = spaces.Discrete(2)


def echoing(seen, acted, **changes):
    Echo.chosen = seen, acted
    return settings(id=ECHO, agents="one", **changes)


def part_of(whole, part):
    return np.asarray(functools.reduce(operator.getitem, part["path"], whole))


def encoded(observation, parts):
    """Returns the vector and the grid, by the rules in the manual and in plain numpy."""
    own, planes = [], []
    for part in parts:
        value = part_of(observation, part)
        if "sizes" in part:
            for one, size, start in zip(value.ravel().tolist(), part["sizes"], part["starts"], strict=True):
                own += [place == one - start for place in range(size)]
        elif part["role"] == "vector":
            own += value.ravel().tolist()
        else:
            value = value.astype(float) / part["full_scale"]
            if part["role"] == "grid" and value.ndim > 2:
                value = np.stack([value[..., channel] for channel in range(value.shape[-1])], axis=-3)
            planes += list(value.reshape(-1, *value.shape[-2:]))
    return np.float32(own), np.float32(planes)


def assert_sent(picks, parts):
    """The environment must have got what the manual says that the picks stand for."""
    assert sum(part_of(Echo.received, part).size for part in parts) == len(picks)
    for part in parts:
        got = part_of(Echo.received, part)
        assert (got.shape, got.dtype.name) == (tuple(part["shape"]), part["dtype"])
        own = zip(picks[part["heads"]].tolist(), part["starts"], strict=True)
        if got.dtype.kind == "f":
            np.testing.assert_array_equal(got.ravel(), np.array([pick for pick, _ in own], got.dtype))
        else:
            assert got.ravel().tolist() == [round(pick) + start for pick, start in own]


def count_numbers(space):
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return sum(map(count_numbers, space.values() if isinstance(space, spaces.Dict) else space))
    return spaces.flatdim(space)


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_what_is_shown_and_what_is_sent_are_read_truly(first):
    for seed in range(first, first + 100):
        rng = np.random.default_rng(seed)
        with closing(started(echoing(*drawn(seed)))) as env:
            spec = env.spec.teams[0]
            for _ in range(4):
                view, (own, grid) = env.observe(0), encoded(Echo.shown, spec.observation_parts[0])
                assert own.size + grid.size == count_numbers(Echo.chosen[0]), seed
                np.testing.assert_array_equal(view.own[0, 0], own, str(seed))
                if grid.size:
                    ours = view.grid[0, 0] / (255 if view.grid.dtype == np.uint8 else 1)
                    np.testing.assert_allclose(ours, grid, rtol=1e-6, err_msg=str(seed))
                picks = random_legal(view.legal, spec, rng.random((1, 1, len(spec.heads))))
                env.step([TeamActions(picks)])
                assert_sent(picks[0, 0], spec.action_parts[0])


@pytest.mark.parametrize("seed", [2, 4, 8, 13, 19])  # an export takes seconds, so these few have every kind of space
def test_a_trained_policy_and_its_onnx_file_play_any_space(seed, tmp_path):
    Echo.chosen = drawn(seed)
    game = "env=gymnasium", f"env.id={ECHO}", "env.agents=one"
    train([*game, *TINY, "max_updates=2", f"run_dir={tmp_path / 'run'}"])
    policy = load_policy(tmp_path / "run")
    export_policy(str(tmp_path / "run"), tmp_path / "policy.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    about = session.get_modelmeta().custom_metadata_map

    with closing(policy.make_env()) as env:
        env.reset(0)
        for _ in range(4):
            own, grid = encoded(Echo.shown, json.loads(about["observation_parts"])[0])
            blocks = env.observe(0).blocks | {"own": own[None, None]}
            if "grid" in blocks:
                is_bytes = blocks["grid"].dtype == np.uint8
                blocks["grid"] = (np.rint(255 * grid).astype(np.uint8) if is_bytes else grid)[None, None]
            actions, _ = session.run(None, {one.name: blocks[one.name] for one in session.get_inputs()})
            np.testing.assert_allclose(actions, policy.act(env.observe(0)), rtol=1e-3, atol=1e-3)
            env.step([TeamActions(actions)])
            assert_sent(actions[0, 0], json.loads(about["action_parts"])[0])


def test_actions_are_named_as_the_environment_counts_them():
    spec = describe_env(echoing(TWO, spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Box(4, 5, (1,), np.int8)])))

    assert [head.names for head in spec.teams[0].heads] == [("-1", "0", "1"), ("4", "5")]


@pytest.mark.parametrize(
    ("shape", "dtype", "grid"),
    [
        ((4, 84, 84), np.uint8, (4, 84, 84)),
        ((4, 60, 80), np.uint8, (4, 60, 80)),
        ((4, 80, 60), np.float32, (4, 80, 60)),
        ((4, 10, 64), np.uint8, (4, 10, 64)),
        ((60, 80, 3), np.uint8, (3, 60, 80)),
        ((60, 80, 12), np.uint8, (12, 60, 80)),
        ((4, 96, 96, 3), np.uint8, (12, 96, 96)),
        ((4, 60, 80, 1), np.uint8, (4, 60, 80)),
        ((4, 3, 60, 80), np.float32, (12, 60, 80)),
        ((8, 8, 111), np.int8, (111, 8, 8)),
        ((5, 7, 12), np.int8, (12, 5, 7)),
        ((3, 6, 7), np.int8, (3, 6, 7)),
    ],
)
def test_channels_and_stacked_frames_are_told_from_rows_and_columns(shape, dtype, grid):
    space = spaces.Box(0, 255 if dtype is np.uint8 else 1, shape, dtype)

    assert describe_env(echoing(space, TWO)).teams[0].grid_shape == grid


@pytest.mark.parametrize(("shape", "grid"), [((4, 6, 8), (8, 4, 6)), ((4, 6, 8, 3), None)])
def test_a_stored_run_keeps_the_reading_that_its_weights_learned(shape, grid):
    stored = echoing(spaces.Box(0, 255, shape, np.uint8), TWO).model_dump(exclude={"find_grids"})

    assert describe_env(GymnasiumSettings.model_validate(stored)).teams[0].grid_shape == grid
