from dataclasses import replace

import pytest
import torch

from hmp_pl.modules.networks.general.concentration import threat_loss
from tests.modules.algorithms.test_ppo import module_and_batch
from tests.modules.specs import make_spec, network, numbered, random_inputs, with_geometry

SPEC = make_spec(numbered(2), numbered(5, points_at="slots"), rows=6, features=2, slots=5, own=1)


def scored_by_first_feature(**changes):
    policy = network("concentration", SPEC, top_k=2, **changes)
    for module in policy.actor.modules():
        if hasattr(module, "scores"):
            module.scores = lambda own, seen, entities: seen.features[:, 0]
    observation, context = random_inputs(SPEC, num_envs=1, memory=policy.actor.memory_size)
    observation.entities[0, :, 0] = torch.tensor([1, 4, 2, 3, 0, 9])
    observation.views[0, 0] = torch.tensor([3, 0, -1, 1, 2])
    return policy, observation, context


def reached(output, inputs):
    """Which rows of `inputs` the output depends on."""
    return torch.autograd.grad(output.sin().sum(), inputs, retain_graph=True)[0].any(dim=-1).flatten().tolist()


def test_the_actor_gets_only_the_best_entities_and_the_critic_all_in_sight():
    policy, observation, context = scored_by_first_feature(history=False)
    entities = observation.entities.requires_grad_()

    logits = policy.actor(observation, context, observation.alive)
    summary = policy.actor.concentrate(observation, observation.alive)[1]

    assert reached(logits, entities) == [False, True, False, True, False, False]
    assert reached(summary, entities) == [True, True, True, True, False, False]


def test_the_best_come_in_order_of_score_and_too_few_leave_a_gap():
    policy, observation, _ = scored_by_first_feature(history=False)

    def best():
        percept = policy.actor.senses(observation, observation.alive)
        focus = policy.actor.present(percept.hidden, percept.seen, percept.entities, percept.seen.row >= 0)
        return [[*observation.views[0, 0].tolist(), None][slot] for slot in focus.best[0]]

    assert best() == [1, 3]
    observation.views[0, 0] = torch.tensor([-1, -1, 4, -1, -1])
    assert best() == [4, None]


def test_the_actor_gets_only_the_best_remembered_entities():
    policy, observation, context = scored_by_first_feature()
    pool = torch.tensor([[1, 5, 0], [2, 1, 0], [1, 7, 0], [3, 2, 0], [0, 9, 0.0]], requires_grad=True)

    logits = policy.actor(replace(observation, memory=pool.view(1, 1, -1)), context, observation.alive)

    assert reached(logits, pool) == [True, False, True, False, False]


def test_the_history_takes_in_others_at_the_front_and_drops_the_oldest():
    spec = with_geometry(numbered(2), allies=2, enemies=[3], slots=(2, 2))
    actor = network("concentration", spec).actor
    observation, context = random_inputs(spec, num_envs=1, memory=actor.memory_size)
    pools = []
    for step, views in enumerate([[1, 0, 4, -1], [1, -1, -1, -1], [1, 0, 2, 3]]):
        observation.views[0] = torch.tensor([[0, -1, -1, 2], views])
        observation.entities[0, :, 0] = 10 * step + torch.arange(5) + 100
        observation.memory[0] = actor.step(observation, context, observation.alive)[1]
        pools.append(observation.memory.view(2, 4, -1)[..., 1].tolist())

    assert [pool[1] for pool in pools] == [[100, 104, 0, 0], [100, 104, 0, 0], [120, 122, 123, 100]]
    assert pools[-1][0] == [122, 112, 102, 0]


def test_a_remembered_entity_is_placed_relative_to_where_the_agent_is_now():
    spec = with_geometry(numbered(2), allies=1, enemies=[1], slots=(1, 1))
    actor = network("concentration", spec).actor
    observation, context = random_inputs(spec, num_envs=1, memory=actor.memory_size)
    observation.views[0, 0] = torch.tensor([0, 1])
    observation.memory[0] = actor.step(observation, context, observation.alive)[1]
    observation.entities[0, 0, :3] += 1
    had_it_stayed = actor.senses(observation, observation.alive)
    observation.entities[0, 1] += 5

    past = actor.senses.features.sightings(observation, observation.alive, actor._history(observation, had_it_stayed))

    torch.testing.assert_close(past.features, had_it_stayed.seen.features[1:])


def test_threat_counts_only_where_death_is_near():
    steps_to_live = torch.tensor([1, 10, 11, torch.inf])
    assert threat_loss(torch.tensor([3.0, 7, 0, 0]), steps_to_live, threat_steps=10) == 2**2 + 3**2


def test_the_threat_loss_is_weighted_and_trains_the_scores():
    module, batch = module_and_batch("model=concentration")
    doomed = batch.observation.alive & (torch.arange(10) == 3)
    batch = replace(batch, steps_to_live=torch.where(doomed, 1.5, torch.inf))
    policy = module.policy

    policy.assess(batch)[2].backward()

    assert policy.actor.present.query.weight.grad.any()
    assert policy.actor.past.query.weight.grad.any()
    policy.threat[-1].weight.data.zero_()  # leaves the first guess, 5.5 steps
    assert policy.assess(batch)[2].item() == pytest.approx(0.1 * 4**2 * doomed.float().mean().item())
