"""The fused kernels against the PyTorch code that defines the relative network."""

import copy
import functools
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from hmp_pl.envs.protocol import TeamActions
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.modules.networks.relative.kernels import DEFINITION, _call, agreement
from tests.helpers import build_policy, tiny_config
from tests.playing import make_context

CASES = [
    ("env.num_envs=75",),  # several shards, and a last block that is not full
    ("algo=ppo_ma", "env.num_envs=1"),
    ("model.entity_width=16", "model.width=48", "env=uhmap_huge", "env.num_envs=3"),
    ("env=uhmap_three_teams",),
    ("env=uhmap_flag_capture",),
    ("env=uhmap_carrier",),
]


@functools.cache
def _case(*overrides):
    config = tiny_config("env.max_steps=100", *overrides)
    env, rng = TaskEnv(config.env), np.random.default_rng(0)
    spec = env.spec.teams[0]
    others = [TeamActions(scripted={names[0]: np.ones(env.num_envs, bool)}) for names in env.spec.scripts[1:]]
    for _ in range(18):
        legal = env.observe(0).legal
        actions = (rng.random(legal.shape) * legal).argmax(axis=2)[..., None]
        env.step([TeamActions(actions), *others])
    observation = env.observe(0).map(torch.tensor)
    torch.manual_seed(0)
    policy = build_policy(config, spec)
    for weights in policy.parameters():
        weights.data += 0.05 * torch.randn_like(weights)
    skill = rng.choice(np.float32([0.2, 0.5, 1]), (env.num_envs, spec.num_types))
    acting = observation.alive & (torch.rand(observation.alive.shape) < 0.8)
    return policy, (observation, make_context(skill, spec.agent_types), acting)


def case(overrides=CASES[0]):
    """A policy with kernels, its twin without, and their inputs from mid-battle."""
    policy, inputs = _case(*overrides)
    fused, plain = copy.deepcopy(policy), copy.deepcopy(policy)
    plain.kernels.refusal = "the test wants PyTorch"
    return fused, plain, inputs


def some_loss(policy, inputs):
    generator = torch.Generator().manual_seed(0)
    return sum((one.tanh() * torch.randn(one.shape, generator=generator)).sum() for one in policy(*inputs))


def gradients(policy):
    return {name: weights.grad.clone() for name, weights in policy.named_parameters() if weights.grad is not None}


def outputs(policy, inputs):
    with torch.no_grad():
        logits, values = policy(*inputs)
    policy.zero_grad()
    some_loss(policy, inputs).backward()
    return {"logits": logits, "values": values, **gradients(policy)}


def assert_alike(found, expected):
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        assert value.any(), name
        assert_close(found[name], value, rtol=1e-4, atol=1e-4 * float(value.abs().max()), msg=f"{name}: {{}}".format)


def test_the_kernels_were_written_from_the_present_code():
    assert DEFINITION.change() is None, "make the kernels follow the edit, then give kernels/__init__.py the digest"


@pytest.mark.parametrize("variant", _call.VARIANTS)
@pytest.mark.parametrize("overrides", CASES, ids=" ".join)
def test_outputs_and_gradients_equal_pytorchs(overrides, variant, monkeypatch):
    monkeypatch.setattr(_call, "VARIANTS", (variant,))
    fused, plain, inputs = case(overrides)

    assert_alike(outputs(fused, inputs), outputs(plain, inputs))
    assert fused.kernels.refusal is None


def several_calls(policy, inputs):
    observation, context, acting = inputs
    moved = observation.map(lambda block: block[:50].flip(0)), context.select(slice(50)), acting[:50].flip(0)
    (some_loss(policy, inputs) + some_loss(policy, moved) - 3 * some_loss(policy, inputs)).backward()


def two_backward_passes(policy, inputs):
    loss = some_loss(policy, inputs)
    loss.backward(retain_graph=True)
    some_loss(policy, inputs).backward()
    (0.5 * loss).backward()


def frozen_layers(policy, inputs):
    policy.critic.requires_grad_(False)
    policy.actor.mix.requires_grad_(False)
    some_loss(policy, inputs).backward()


def gradient_penalty(policy, inputs):
    slopes = torch.autograd.grad(some_loss(policy, inputs), list(policy.parameters()), create_graph=True)
    sum(slope.square().sum() for slope in slopes).backward()


def learned_context(policy, inputs):
    observation, context, acting = inputs
    table = context.table * policy.critic.value.bias
    some_loss(policy, (observation, replace(context, table=table), acting)).backward()


@pytest.mark.parametrize("use", [several_calls, two_backward_passes, frozen_layers, gradient_penalty, learned_context])
def test_the_network_is_an_ordinary_differentiable_call(use):
    fused, plain, inputs = case()

    for policy in (fused, plain):
        use(policy, inputs)

    assert_alike(gradients(fused), gradients(plain))
    assert fused.kernels.refusal is None


def test_a_weight_changed_before_the_backward_pass_is_refused():
    fused, _, inputs = case()
    loss = some_loss(fused, inputs)
    fused.actor.mix.weight.detach().mul_(2)

    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_batch_in_which_nobody_acts():
    fused, plain, (observation, context, acting) = case()
    idle = observation, context, acting & False

    assert_close(outputs(fused, idle), outputs(plain, idle), rtol=1e-3, atol=1e-3)
    assert fused.kernels.refusal is None


def test_threads_change_no_bit():
    fused, _, inputs = case()
    alone = outputs(fused, inputs)
    torch.set_num_threads(3)
    try:
        for _ in range(5):
            assert_close(outputs(fused, inputs), alone, rtol=0, atol=0)
    finally:
        torch.set_num_threads(1)


@pytest.mark.parametrize("layer", ["actor.encode", "critic.encode"])
def test_a_broken_weight_is_noticed_through_every_relu(layer):
    fused, _, inputs = case()
    fused.get_submodule(layer).weight.data[0, 0] = torch.nan

    assert some_loss(fused, inputs).isnan()
    assert fused.kernels.refusal is None


def test_units_on_one_spot_raise_no_false_alarm():
    """The way to the enemies' centre is then pure rounding, which differs between the kernels and PyTorch."""
    fused, _, (observation, context, _) = case()
    entities, position = observation.entities.clone(), fused.critic.tables.spec.geometry.position
    entities[..., position : position + 2] = 1234.567

    assert agreement.agrees(fused.critic, (replace(observation, entities=entities), context))


def test_arrays_that_would_lead_the_kernels_astray_are_refused():
    fused, _, (observation, context, acting) = case()
    fused(observation, context, acting)
    for wrong, message in [
        ((replace(observation, views=observation.views + 21), context), "views name row 41 of 21"),
        ((replace(observation, own=observation.own[..., 1:]), context), "own should be"),
        ((replace(observation, entities=observation.entities.double()), context), "entities should"),
        ((observation, replace(context, table=context.table[:1])), "contexts should lie"),
    ]:
        with pytest.raises((ValueError, IndexError), match=message):
            fused(*wrong, acting)
    fused.actor.mix.weight.data = torch.zeros(16, 16)
    with pytest.raises(ValueError, match="should have the shapes"):
        fused(observation, context, acting)
