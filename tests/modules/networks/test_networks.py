from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from hmp_pl.config.models import BUILT_IN_MODELS
from hmp_pl.envs.protocol import TeamActions
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.modules.networks.common.runs import Runs
from hmp_pl.tensors.records import memory_size
from tests.helpers import build_policy, tiny_config
from tests.playing import make_context

NETWORKS = [
    *((f"model={model}", "algo=hete_league") for model in BUILT_IN_MODELS),
    *((f"model={model}", "algo=ppo_ma") for model in ("relative", "published", "general")),
]
every_network = pytest.mark.parametrize("network", NETWORKS, ids=" ".join)


def mid_battle(*overrides):
    """A policy whose every weight matters, and an observation with fighting and with dead units."""
    config = tiny_config("env.max_steps=100", *overrides)
    env, rng = TaskEnv(config.env), np.random.default_rng(0)
    spec, opponent = env.spec.teams[0], TeamActions(scripted={"lined_attack": np.ones(env.num_envs, bool)})
    for _ in range(16):
        env.step([TeamActions(rng.integers(spec.heads[0].size, size=(env.num_envs, spec.num_agents, 1))), opponent])
    observation = env.observe(0).map(torch.tensor)
    policy = build_policy(config, spec).requires_grad_(False)
    policy.update_statistics(observation)
    torch.manual_seed(0)
    for weights in policy.parameters():
        weights += 0.05 * torch.randn_like(weights)
    skill = rng.choice(np.float32([0.5, 1]), (env.num_envs, spec.num_types))
    context = make_context(skill, spec.agent_types)
    if size := memory_size(policy.actor):
        observation = replace(observation, memory=torch.zeros(*observation.alive.shape, size))
        observation.memory[observation.alive] = policy.actor.step(observation, context, observation.alive)[1]
    return policy, observation, context, spec


@every_network
def test_an_actor_reads_only_its_own_view(network):
    policy, observation, context, _ = mid_battle(*network)
    for env, agent in observation.alive.nonzero()[::7].tolist():
        acting = torch.zeros_like(observation.alive)
        acting[env, agent] = True
        seen = observation.views[env, agent][observation.views[env, agent] >= 0].long()
        entities, own = observation.entities + 321, observation.own + 1
        entities[env, seen], own[env, agent] = observation.entities[env, seen], observation.own[env, agent]
        unseen_changed = replace(observation, entities=entities, own=own, state=observation.state + 1)
        if observation.memory is not None:
            unseen_changed = replace(unseen_changed, memory=observation.memory * acting[..., None])
        seen_changed = replace(observation, entities=observation.entities.index_add(1, seen[:1], entities[:, :1]))

        logits = policy.actor(observation, context, acting)

        assert torch.equal(policy.actor(unseen_changed, context, acting), logits)
        assert not torch.allclose(policy.actor(seen_changed, context, acting), logits)
        if observation.memory is not None:
            memories = [policy.actor.step(one, context, acting)[1] for one in (observation, unseen_changed)]
            assert torch.equal(*memories)


@every_network
def test_logits_do_not_depend_on_who_else_acts(network):
    policy, observation, context, spec = mid_battle(*network)
    some = observation.alive & (torch.rand(observation.alive.shape) < 0.4)
    assert not observation.alive.all()

    everyone, value = policy(observation, context, observation.alive)

    assert_close(policy.actor(observation, context, some), everyone[some[observation.alive]], atol=1e-4, rtol=1e-4)
    assert policy.actor(observation, context, some & False).shape == (0, spec.heads[0].size)
    assert value.shape == observation.alive.shape
    assert value.isfinite().all()


@every_network
def test_only_the_hyper_network_reads_the_context(network):
    policy, observation, context, _ = mid_battle(*network)

    outputs = policy(observation, context, observation.alive)
    changed = policy(observation, replace(context, table=context.table / 2), observation.alive)

    assert [torch.equal(*pair) for pair in zip(outputs, changed, strict=True)] == ["algo=ppo_ma" in network] * 2


def test_turning_the_field_turns_the_relative_networks_moves():
    policy, observation, context, spec = mid_battle()
    actor, geometry = policy.actor, spec.geometry
    per_action = slice(actor.features.num_classes, -1)  # the one part that is tied to the compass
    actor.choose.weight[per_action] = actor.choose.bias[per_action] = 0
    entities = observation.entities.clone()
    for x in (geometry.position, geometry.velocity):
        entities[..., x], entities[..., x + 1] = -observation.entities[..., x + 1], observation.entities[..., x]
    entities[..., geometry.yaw] += 90
    before_turn = [0, 1, 2, 3, 4, 8, 5, 6, 7, *range(9, 19)]  # +Y was +X, and so on
    turned = replace(observation, entities=entities, own=observation.own[..., [*before_turn, 19]])

    logits = actor(observation, context, observation.alive)

    assert_close(actor(turned, context, observation.alive), logits[:, before_turn], atol=1e-4, rtol=1e-4)
    assert not torch.allclose(logits, logits[:, before_turn], atol=1e-2)


def test_packed_sums_and_their_gradients():
    runs = Runs.of(torch.tensor([0, 0, 2, 3, 3, 3]), num_runs=5)
    rows = torch.arange(12.0, dtype=torch.float64).view(6, 2).requires_grad_()

    assert runs.sum(rows).tolist() == [[2, 4], [0, 0], [4, 5], [24, 27], [0, 0]]
    assert torch.autograd.gradcheck(lambda rows: runs.spread(runs.sum(rows).sin()), rows)
