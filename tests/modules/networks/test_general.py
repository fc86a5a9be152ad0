from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from hmp_pl.envs.protocol import ActionHead
from hmp_pl.errors import UserError
from hmp_pl.modules.networks.general.scaling import ValueOutput
from hmp_pl.tensors.records import memory_size
from tests.modules.specs import SPECS, make_spec, network, numbered, random_inputs, with_geometry

EVERYTHING = SPECS["everything"]
MOVES = ActionHead(tuple("enws"), (-1,) * 4, ((1, 0), (0, 1), (-1, 0), (0, -1)))
ATTACKS = ActionHead(tuple("kab"), (-1, 2, 4), ((0, 0),) * 3)
FIELDS = {
    "outnumbered, with padded slots": with_geometry(MOVES, allies=1, enemies=[2], slots=(5, 5)),
    "three teams": with_geometry(ATTACKS, allies=2, enemies=[1, 3], objects=1),
    "alone": with_geometry(MOVES, allies=3),
    "two heads": with_geometry(MOVES, replace(ATTACKS, used_with=(0,)), allies=2, enemies=[3]),
}


def by_head(policy, observation, context):
    return policy.actor(observation, context, observation.alive).split(EVERYTHING.head_sizes, dim=1)


def assert_trains(policy, spec, observation, context):
    policy.update_statistics(observation)
    for acting in (observation.alive & False, observation.alive):
        logits, value = policy(observation, context, acting)
        assert (logits.shape, value.shape) == ((acting.sum(), sum(spec.head_sizes)), acting.shape)
        (logits.sin().sum() + value.sum()).backward()
    assert all(weights.grad.isfinite().all() for weights in policy.parameters() if weights.grad is not None)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        *(("general", name) for name in SPECS),
        *((m, "everything") for m in ("concentration", "division_tree", "recurrent")),
    ],
)
def test_any_spec_gives_logits_values_and_gradients(model, name):
    policy = network(model, SPECS[name])
    observation, context = random_inputs(SPECS[name], memory=memory_size(policy.actor))
    observation.alive[0] = False

    assert_trains(policy, SPECS[name], observation, context)


@pytest.mark.parametrize("model", ["relative", "general", "concentration"])
@pytest.mark.parametrize("field", FIELDS)
def test_any_field_gives_logits_values_and_gradients(model, field):
    spec = FIELDS[field]
    policy = network(model, spec)
    observation, context = random_inputs(spec, memory=memory_size(policy.actor))
    observation.entities[..., 7], observation.entities[..., 8] = -1, 1  # hit points that the server does not report
    observation.own[:] = torch.arange(spec.num_own_features) == 1  # the standing order
    observation.entities[0, spec.num_agents :] = 0  # no enemy is left
    observation.entities[1, : spec.num_agents], observation.alive[1] = 0, False

    assert_trains(policy, spec, observation, context)


@pytest.mark.parametrize(
    ("model", "spec", "message"),
    [
        ("relative", SPECS["vector"], "needs an environment with positions; use model=general"),
        ("relative", replace(FIELDS["alone"], grid_shape=(1, 3, 3)), "cannot read a grid.*use model=general"),
        ("relative", with_geometry(numbered(5, points_at="slots"), allies=2), "point at slots.*use model=general"),
        ("relative", replace(FIELDS["alone"], agent_types=(0,)), "must list the team's agents, then enemies"),
        ("published", SPECS["vector"], "reads only entities.*use model=general"),
        ("concentration", SPECS["board"], "entities to choose from; use model=general"),
        ("division_tree", SPECS["board"], "two or more agents"),
        ("general", make_spec(numbered(8, points_at="cells"), grid=(1, 3, 3)), "an action for each cell; it has 8"),
        ("general", make_spec(numbered(3, points_at="slots"), own=1), "needs rows and slots"),
    ],
)
def test_what_a_model_cannot_do_is_refused(model, spec, message):
    with pytest.raises(UserError, match=message):
        network(model, spec)


def test_geometry_and_a_pointer_at_slots_go_together():
    spec = with_geometry(MOVES, numbered(5, points_at="slots"), ATTACKS, allies=2, enemies=[3])
    observation, context = random_inputs(spec)

    logits = network("general", spec).actor(observation, context, observation.alive)

    assert (logits != 0).all(dim=0).tolist() == [True] * 8 + [False] + [True] * 3  # the last slot is empty


def test_a_pointer_follows_its_entity_through_the_slots_and_nothing_else_moves():
    policy, (observation, context), order = network("general", EVERYTHING), random_inputs(EVERYTHING), [2, 3, 0, 1]
    shuffled = replace(observation, views=observation.views[..., order])

    plain, slots, cells, rows = by_head(policy, observation, context)

    assert_close(by_head(policy, shuffled, context), (plain, slots[:, [*order, 4]], cells, rows))
    assert not torch.allclose(slots[:, order], slots[:, :4], atol=1e-2)
    assert_close(policy.value(shuffled, context), policy.value(observation, context))


def test_an_action_that_names_a_row_takes_that_entitys_score():
    policy, (observation, context) = network("general", EVERYTHING), random_inputs(EVERYTHING)
    for weights in policy.actor.heads.heads["3"].plain.parameters():
        weights.data.zero_()
    swapped = replace(observation, entities=observation.entities[:, [0, 1, 4, 3, 2, 5]])
    observation.views[:] = torch.tensor([4, 0, 2, -1])

    logits = by_head(policy, observation, context)[3]

    assert_close(by_head(policy, swapped, context)[3], logits[:, [0, 2, 1]])
    assert not torch.allclose(logits[:, 1], logits[:, 2], atol=1e-2)


def test_a_spatial_head_follows_a_shift():
    policy, (observation, context) = network("general", EVERYTHING), random_inputs(EVERYTHING)
    head = policy.actor.heads.heads["2"]
    head.places.data.zero_()
    head.ask.weight.data.zero_()  # with `places`, the parts that know where a cell is
    shifted = replace(observation, grid=observation.grid.roll((2, -3), dims=(3, 4)))

    before, after = (by_head(policy, one, context)[2][:, :-1].view(-1, 15, 15) for one in (observation, shifted))

    assert_close(after[:, 4:13, 2:10], before[:, 2:11, 5:13])
    assert not torch.allclose(after, before, atol=1e-2)


def test_it_matters_where_a_piece_stands_on_a_board():
    policy, (observation, context) = network("general", SPECS["board"]), random_inputs(SPECS["board"], num_envs=42)
    observation.grid.zero_()[:, 0, 0] = torch.eye(42).view(42, 6, 7)

    assert torch.pdist(policy.actor(observation, context, observation.alive)).min() > 1e-3


def test_only_the_critic_reads_teammates_unseen_rows_and_the_state():
    policy, (observation, context) = network("general", EVERYTHING), random_inputs(EVERYTHING)
    first = observation.alive & torch.tensor([True, False, False])
    observation.views[:, 0], observation.views[:, 1] = torch.tensor([0, 1, 2, -1]), torch.tensor([3, 4, 5, -1])
    logits, value = policy(observation, context, first)

    for name, start in {"own": 1, "grid": 1, "entities": 3, "state": 0}.items():
        block = getattr(observation, name).clone()
        block[:, start:] += 1
        new_logits, new_value = policy(replace(observation, **{name: block}), context, first)
        assert torch.equal(new_logits, logits), name
        assert (new_value != value)[:, 0].all(), name


def test_the_critic_knows_whose_turn_it_is():
    policy, (observation, context) = network("general", SPECS["board"]), random_inputs(SPECS["board"])
    waiting = replace(observation, waiting=observation.alive)

    assert (policy.value(waiting, context) != policy.value(observation, context)).all()
    assert len(policy.value(waiting, context).unique()) == 4


@pytest.mark.parametrize("identity", [True, False])
def test_teammates_who_see_the_same_differ_by_type_and_identity(identity):
    policy = network("general", SPECS["vector"], identity=identity)
    observation, context = random_inputs(SPECS["vector"], num_envs=1)
    observation.own.fill_(1)

    first, same_type, other_type = policy.actor(observation, context, observation.alive)

    assert (torch.allclose(first, same_type), torch.allclose(first, other_type)) == (not identity, False)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1000)])
def test_the_units_of_the_inputs_do_not_matter(scale, offset):
    def outputs(change):
        policy, (observation, context) = network("general", EVERYTHING), random_inputs(EVERYTHING)
        observation = observation.map(lambda block: change(block) if block.is_floating_point() else block)
        policy.update_statistics(observation)
        return policy(observation, context, observation.alive)

    assert_close(outputs(lambda block: block * scale + offset), outputs(lambda block: block), atol=0.02, rtol=0.02)


def test_an_infinite_reading_spoils_nothing():
    policy, (observation, context) = network("general", SPECS["vector"]), random_inputs(SPECS["vector"])
    observation.own[0, 0, 0] = torch.inf

    assert_trains(policy, SPECS["vector"], observation, context)


def test_values_stay_as_they_are_when_the_scale_of_returns_moves():
    output, features = ValueOutput(3), torch.eye(3)
    output.take_in(torch.tensor([-100.0, 300.0]))
    assert (output.mean, output.spread) == (100, 200)
    before = output(features)

    output.take_in(torch.tensor([1100.0]))

    # Nine parts of the old distribution and one of the new.
    assert (output.mean.item(), output.spread.item()) == pytest.approx((200, (0.9 * 50_000 + 0.1 * 900**2) ** 0.5))
    assert_close(output(features), before)
