from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

from hmp_pl.commands.composition import load_config
from hmp_pl.config.models import BUILT_IN_MODELS
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.errors import RunFailure
from hmp_pl.modules.algorithms.ppo.losses import dual_clip_loss, value_loss
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training.assembly import build_job
from tests.helpers import rows, tiny_config, train


@pytest.mark.parametrize(
    ("ratio", "advantage", "dual_clip", "expected"),
    [
        pytest.param(1.1, 2.0, 5.0, -2.2, id="small step is untouched"),
        pytest.param(5.0, 2.0, 5.0, -2.4, id="good action stops at the clip"),
        pytest.param(0.5, -2.0, 5.0, 1.6, id="bad action stops at the clip"),
        pytest.param(8.0, -2.0, 5.0, 10.0, id="bad action stops at the dual clip"),
        pytest.param(8.0, -2.0, None, 16.0, id="plain PPO does not stop"),
    ],
)
def test_loss_matches_hand_worked_value(ratio, advantage, dual_clip, expected):
    loss, _ = dual_clip_loss(torch.tensor([ratio]).log(), torch.tensor([advantage]), clip=0.2, dual_clip=dual_clip)
    assert loss.item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("value", "options", "expected", "slope"),
    [
        pytest.param(1.0, {}, 4.5, -3.0, id="squared"),
        pytest.param(1.0, {"huber_delta": 2.0}, 4.0, -2.0, id="linear beyond delta"),
        pytest.param(0.5, {"clip": 1.0}, 6.125, -3.5, id="within the clip"),
        pytest.param(3.0, {"clip": 1.0}, 4.5, 0.0, id="no gain beyond the clip"),
        pytest.param(-2.0, {"clip": 1.0}, 18.0, -6.0, id="a loss beyond the clip counts"),
    ],
)
def test_value_loss_matches_hand_worked_value(value, options, expected, slope):
    """The value was 0, and the return is 4."""
    value = torch.tensor([value], requires_grad=True)
    loss = value_loss(value, torch.tensor([4.0]), old_value=torch.zeros(1), **options)
    loss.backward()
    assert (loss.item(), value.grad.item()) == pytest.approx((expected, slope))


def module_and_batch(*overrides):
    config = tiny_config("algo.minibatches=1", "rollout.steps=22", *overrides)
    job = build_job(config, RunFolder(Path()), TaskEnv(config.env))
    job.main.policy.update_statistics(job.data.env.observe(0).map(torch.as_tensor))
    while not (batches := list(zip(range(1), job.data.next_update(), strict=False))):
        pass  # a warm-up update yields nothing
    return job.main, batches[0][1][1]


def test_a_step_cost_is_charged_for_each_step_that_is_left():
    """The rollout has 22 steps, in which no episode of the 30 ends."""
    undiscounted = "algo.gamma=1", "algo.gae_lambda=1", "env.max_steps=30"
    (_, free), (_, charged) = (module_and_batch(*undiscounted, f"algo.step_cost={cost}") for cost in (0, 0.5))

    lost = (free.returns - charged.returns).view(22, -1)

    assert_close(lost, 0.5 * torch.arange(22.0, 0, -1)[:, None].expand_as(lost))


def test_a_step_cost_leaves_the_reported_returns_alone(tmp_path):
    frozen = "algo.learning_rate=1e-12", "max_updates=3"
    free, charged = (rows(train(tmp_path / str(cost), *frozen, f"algo.step_cost={cost}"))[-1] for cost in (0, 1))

    assert charged["loss/value"] > 10 * free["loss/value"]
    assert [charged[key] for key in ("train/return", "eval/return")] == [free["train/return"], free["eval/return"]]


@pytest.mark.parametrize(
    ("overrides", "is_charged"),
    [
        ("opponent=self_play", True),
        ("opponent=league", True),
        ("opponent=standard", False),
        ("experiment=exploiter opponent.players=idle", False),
        ("experiment=published opponent=self_play", False),
        ("experiment=ippo_paper opponent=self_play", False),
        ("experiment=happo_paper opponent=self_play", False),
        ("env=kuhn_poker", False),
        ("env=connect_four opponent=self_play", False),
    ],
)
def test_only_our_own_self_play_in_a_battle_has_a_step_cost(overrides, is_charged):
    assert (load_config(overrides.split()).algo.step_cost > 0) == is_charged


def gradient(module, batch):
    module.step(batch, [torch.optim.SGD(module.parameters(), lr=0)])
    return torch.cat([weights.grad.flatten() for weights in module.parameters()])


every_model = pytest.mark.parametrize(
    "model",
    [(f"model={name}", *["model.sequence_steps=11"] * (name == "recurrent")) for name in BUILT_IN_MODELS],
    ids=BUILT_IN_MODELS,
)


@every_model
def test_chunks_leave_the_gradient_as_it_is(model):
    module, batch = module_and_batch(*model, *["model.compiled=false"] * ("model=relative" in model))
    whole = gradient(module, batch)

    module.settings = module.settings.model_copy(update={"chunk_agent_steps": 170})

    assert whole.abs().max() > 1e-3
    assert_close(gradient(module, batch), whole, atol=1e-5, rtol=1e-3)


def test_dead_and_frozen_agents_do_not_move_the_actor():
    module, batch = module_and_batch()
    assert not batch.learning.all()
    poisoned = replace(batch, advantage=batch.advantage.where(batch.learning, 1e6))

    assert torch.equal(gradient(module, poisoned), gradient(module, batch))


def test_a_minibatch_with_no_learning_agent_trains_only_the_critic():
    module, batch = module_and_batch()

    gradient(module, replace(batch, learning=batch.learning & False))

    assert not any(weights.grad.any() for weights in module.policy.actor.parameters())
    assert all(weights.grad.any() for weights in module.policy.critic.parameters())


@every_model
def test_the_stored_log_prob_is_the_learners(model):
    module, batch = module_and_batch(*model)

    gradient(module, batch)

    assert module.take_notes()["loss/kl"] == pytest.approx(0, abs=1e-7)


def test_a_non_finite_loss_leaves_the_weights_alone():
    module, batch = module_and_batch()
    before = [weights.clone() for weights in module.parameters()]

    with pytest.raises(RunFailure, match="not finite"):
        module.step(replace(batch, returns=batch.returns * torch.nan), module.make_optimizers())

    assert all(map(torch.equal, before, module.parameters()))


@pytest.mark.parametrize(("threshold", "passes"), [(0.0, 4), (1.0, 1)])
def test_passes_stop_when_too_many_samples_are_clipped(tmp_path, threshold, passes):
    train(tmp_path, "max_updates=2", "algo.passes=4", "algo.clip=0.001", f"algo.min_valid_fraction={threshold}")
    assert [row["train/passes"] for row in rows(tmp_path)] == [passes, passes]
