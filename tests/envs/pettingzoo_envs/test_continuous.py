"""Box actions, from the space to a trained and exported policy."""

import json
from contextlib import closing

import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces

from hmp_pl import api
from hmp_pl.api import TeamActions, UserError
from hmp_pl.commands import evaluate, export
from hmp_pl.commands.composition import load_config
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan
from hmp_pl.envs import scripted
from hmp_pl.modules.learner import learner_for
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training.job import run_job
from tests.envs.pettingzoo_envs import aiming
from tests.envs.pettingzoo_envs.games import VECTOR, Puppet
from tests.envs.pettingzoo_envs.opening import TINY, open_puppet, play
from tests.helpers import differences, load, resume, rows
from tests.playing import rollout_of, segments_of

INF = np.inf
UNIT, TWO = spaces.Box(-1, 1, (1,)), spaces.Discrete(2)
ORDERS = spaces.Dict(aim=spaces.Box(1, 5, (2,)), verb=spaces.Discrete(3, start=1))
GAME = ["env=pettingzoo", f"env.id={aiming.__name__}", "env.heads.aim.used_with=[2]", "env.workers=0"]


def acting_in(*actions, info=None, **changes):
    return open_puppet({f"a_{n}": (VECTOR, one, [n, 1], info or {}) for n, one in enumerate(actions)}, **changes)


def train(folder, *overrides):
    run_job(load_config([*TINY, "max_updates=3", *overrides]), RunFolder(folder))
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(
        tmp_path_factory.mktemp("run"),
        *GAME,
        "env.num_envs=16",
        "max_updates=25",
        "algo.learning_rate=0.01",
        "algo.gamma=0",
        "evaluation.every_env_steps=1600",
    )


@pytest.mark.parametrize(
    ("space", "bounds", "picks", "expected"),
    [
        (spaces.Box(np.float32([[0], [-4]]), np.float32([[1], [-2]])), [(0, 1), (-4, -2)], [1, -2.5], [[1], [-2.5]]),
        (spaces.Box(0.1, INF, (), np.float64), [(0.1, INF)], [0.1 + 1e-12], 0.1 + 1e-12),
        (spaces.Box(-INF, INF, (2,), np.int64), [(-INF, INF)] * 2, [-2.7, 1e30], [-3, 2**63 - 1]),
        (spaces.Box(0, 10**6, (1,), np.uint32), [(0, 10**6)], [41.6], [42]),
        (spaces.Tuple([UNIT, spaces.Discrete(2, start=5)]), [None, (-1, 1)], [1, 0.25], ([0.25], 6)),
    ],
)
def test_numbers_arrive_as_actions_of_the_space(space, bounds, picks, expected):
    play(env := acting_in(space), picks)
    assert [head.bounds for head in env.spec.teams[0].heads] == bounds
    np.testing.assert_equal(Puppet.received, [{"a_0": expected}])


@pytest.mark.parametrize(
    ("picks", "message"),
    [([0, 1.5], "from -1.0 to 1.0"), ([0, np.nan], "nan in head 1"), ([0.5, 0], "0.5 in head 0, which observation")],
)
def test_the_environment_and_a_script_are_held_to_the_bounds(picks, message, monkeypatch):
    env = acting_in(spaces.Tuple([TWO, UNIT]))
    with pytest.raises(UserError, match=message):
        play(env, picks)
    monkeypatch.setitem(scripted._FUNCTIONS, "wild", lambda *_: [[picks]])
    with pytest.raises(UserError, match=message):
        scripted.run_script("wild", env.observe(0), env.spec.teams[0], np.zeros((1, 1, 2)))


def test_teammates_share_only_the_numbers_that_have_the_same_bounds():
    env = acting_in(UNIT, spaces.Box(-1, 1, (2,)), spaces.Box(3, 4, (1,)), TWO)
    assert [head.bounds for head in env.spec.teams[0].heads] == [None, (-1, 1), (-1, 1), (3, 4)]
    assert env.observe(0).legal[0, :, 1::2].tolist() == [[0, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1], [1, 0, 0, 0]]
    play(env, [[0, 0.5, 0, 0], [0, -1, 1, 0], [0, 0, 0, 3.5], [1, 0, 0, 0]])
    np.testing.assert_equal(Puppet.received, [{"a_0": [0.5], "a_1": [-1, 1], "a_2": [3.5], "a_3": 1}])


@pytest.mark.parametrize("mask", [{"verb": [0, 1, 1]}, {"aim": None, "verb": [0, 1, 1]}, np.array([0, 1, 1])])
def test_a_mask_covers_the_discrete_heads_alone(mask):
    assert acting_in(ORDERS, info={"action_mask": mask}).observe(0).legal[0, 0].tolist() == [0, 1, 1, 1, 1, 1, 1]


def test_the_stand_in_for_an_illegal_move_is_within_the_bounds():
    env = acting_in(ORDERS, info={"action_mask": [0, 1, 1]}, illegal="penalise", idle_action=3)
    assert [play(env, [verb, 2.5, 4]).teams[0].reward.item() for verb in (1, 0)] == pytest.approx([1, 0.9])
    expected = [{"aim": [2.5, 4], "verb": 2}, {"aim": [1, 1], "verb": 3}]
    np.testing.assert_equal([one["a_0"] for one in Puppet.received], expected)


@pytest.mark.parametrize(
    ("space", "heads", "message"),
    [
        (ORDERS, {"aim": {"points_at": "slots"}}, "aim.points_at needs a discrete head"),
        (VECTOR, {"1": {"used_with": [0]}}, "needs a discrete head without it"),
        (ORDERS, {"aim": {"used_with": [0]}}, r"aim.used_with=\[0\].*'verb', which are 1 to 3"),
    ],
)
def test_settings_that_a_box_cannot_have_are_refused(space, heads, message):
    with pytest.raises(UserError, match=message):
        acting_in(space, heads=heads)


@pytest.mark.parametrize("model", ["general", "recurrent", "division_tree"])
def test_learning_gives_an_action_the_probability_that_acting_did(model):
    wide = spaces.Dict(aim=spaces.Box(np.float32([1, -INF]), np.float32([2, 0])), verb=TWO, zoom=UNIT)
    env = acting_in(wide, spaces.Dict(verb=TWO, zoom=spaces.Box(0, 9, (1,))), heads={"aim": {"used_with": [1]}})
    learner = learner_for(load_config([*GAME, f"model={model}"]), spec := env.spec.teams[0])
    generator = torch.Generator().manual_seed(0)
    for weights in learner.actor.parameters():
        weights.data += 0.03 * torch.randn(weights.shape, generator=generator)
    plan = Plan.of([NetworkPlayer(learner.actor, greedy=False, epsilon=0.1)])
    rollout = rollout_of(segments_of(env, plan, [0], 64)[0], env.spec.teams[0].agent_types)
    batch = rollout.batch(advantage=rollout.reward, returns=rollout.reward)
    logits = learner.policy.assess(batch)[0]
    log_prob, entropy = learner.log_prob_and_entropy(logits, batch)
    torch.testing.assert_close(log_prob, batch.of_learning(batch.log_prob), atol=1e-4, rtol=0)

    actions = batch.of_learning(batch.actions)
    assert 0 < np.isin(actions[::2, 1], [1, 2]).mean() < 1
    (gradient,) = torch.autograd.grad((log_prob + entropy).sum(), logits)
    counts = gradient[:, spec.ranges.columns] != 0
    aims, is_first = (actions[:, 0] == 1), torch.arange(len(actions)) % 2 == 0
    assert torch.equal(counts, torch.stack([is_first & aims, is_first & aims, is_first, ~is_first], dim=1))


def test_ppo_learns_to_fire_and_to_aim(trained):
    assert rows(trained)[-1]["eval/return"] > 3.4  # firing at the middle earns 3


def test_a_loaded_policy_plays_the_saved_episodes(trained, tmp_path):
    evaluate.run([str(trained), "--episodes", "3", "--sample", "--save-episodes", str(path := tmp_path / "a.npz")])
    saved, policy = np.load(path), api.load_policy(trained)
    assert json.loads(saved["about"].item())["bounds"] == [None, [10, 20], [0, None]]
    with closing(policy.make_env(3)) as env:
        env.reset(api.evaluation_seed())
        for step in range(4):
            seen = env.observe(0)
            actions = policy.act(seen, sample=True)
            np.testing.assert_allclose(actions, saved["actions"][step::4], atol=1e-5)
            env.step([TeamActions(actions)])
    means, spreads = (policy.probabilities(seen)[..., first::2] for first in (2, 3))
    assert (policy.act(seen)[..., 1:] == means.clip([10, 0], [20, INF])).all()
    assert 0 < spreads[..., 0].max() < 2.5


def test_an_export_plays_as_the_policy_does(trained, tmp_path):
    export.run([str(trained), "-o", str(path := tmp_path / "policy.onnx")])
    session, policy = onnxruntime.InferenceSession(path), api.load_policy(trained)
    with closing(policy.make_env(5)) as env:
        env.reset(1)
        seen = env.observe(0)
        actions, probabilities = session.run(None, {one.name: seen.blocks[one.name] for one in session.get_inputs()})
        env.step([TeamActions(actions)])
    np.testing.assert_allclose(actions, policy.act(seen), atol=1e-4)
    np.testing.assert_allclose(probabilities, policy.probabilities(seen), atol=1e-4)


def test_self_play_is_repeatable_and_resumes(tmp_path):
    game = [*GAME, "env.kwargs.agents=[red_0,blue_0]", "opponent=self_play", "opponent.epsilon=0.2", "model=recurrent"]
    first, second = (train(tmp_path / name, *game) for name in "ab")
    for folder in (first, second):
        resume(folder, max_updates=5)
    assert differences(load(first)["state_dict"], load(second)["state_dict"]) == []
    assert api.evaluate(first, side=1, episodes=2, opponent="random")["mean_return"] >= 0


@pytest.mark.parametrize(
    ("overrides", "message"),
    [(["algo=iql"], "algo=iql needs a value for each action"), (["algo.resonance.enabled=true"], "resonance moves")],
)
def test_what_has_no_meaning_is_refused_before_training(overrides, message, tmp_path):
    with pytest.raises(UserError, match=message):
        api.train([*GAME, "logger=none", f"run_dir={tmp_path / 'run'}", *overrides])
    assert not (tmp_path / "run" / "metrics.jsonl").exists()


def test_resonance_cannot_be_tuned_in(tmp_path, capsys):
    train(tmp_path, *GAME)
    (tmp_path / "tune.yaml").write_text("algo.resonance.enabled: true\n")
    resume(tmp_path, max_updates=4)
    assert "ignored, because resonance moves" in "".join(capsys.readouterr())
    assert len(rows(tmp_path)) == 4


def test_parallel_env_refuses():
    with pytest.raises(UserError, match="continuous actions"):
        api.parallel_env(GAME)
