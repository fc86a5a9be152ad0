import copy
import runpy
from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from hmp_pl.config.models import BUILT_IN_MODELS
from hmp_pl.modules import networks
from hmp_pl.modules.networks.general.network import GeneralActor, GeneralNet
from hmp_pl.tensors.records import Batch, Context, logits_and_memory, memory_size, takes_everyone
from hmp_pl.tensors.shapes import pick, precision
from tests.graphs import Trace, fixed_shapes
from tests.helpers import ROOT, build_policy, team_spec, tiny_config
from tests.modules.networks.test_networks import mid_battle
from tests.modules.specs import SPECS, make_spec, network, numbered, random_inputs

BATTLES = [
    *(f"model={model}" for model in BUILT_IN_MODELS),
    "model=published algo=ppo_ma",
    "model.clock=true",
    "model.clock=true algo=ippo algo.sharing=type",
    "model=relative algo=ippo algo.sharing=type",
    "model=recurrent algo=ippo algo.sharing=type",
    "model=general algo=mappo algo.sharing=none",
]
OTHERS = {
    "general on everything": SPECS["everything"],
    "concentration on everything": SPECS["everything"],
    "recurrent on a vector": SPECS["vector"],
    "general on cells": replace(
        make_spec(numbered(3), types=(0, 0), rows=4, features=3, slots=3, own=2, grid=(2, 9, 9)), cell_feature=0
    ),
}
every_case = pytest.mark.parametrize("case", [*BATTLES, *OTHERS])


def policy_and_batch(case):
    """The batch has dead agents, empty slots, several contexts, and agents that act but do not learn."""
    torch.manual_seed(0)
    if case in OTHERS:
        spec = OTHERS[case]
        policy = network(case.split()[0], spec)
        observation, _ = random_inputs(spec, memory=memory_size(policy.actor))
        observation.alive[1, 0], observation.views[1, 0] = False, -2
        context = Context.of(torch.rand(4, spec.num_types), torch.tensor(spec.agent_types))
        if observation.memory is not None:
            with torch.no_grad():
                observation.memory[observation.alive] = policy.actor.step(observation, context, observation.alive)[1]
    else:
        policy, observation, context, _ = mid_battle(*case.split())
    alive = observation.alive
    assert not alive.all()
    zeros, learning = torch.zeros(alive.shape), alive & (torch.arange(alive.shape[1]) != 1)
    steps_to_live = torch.randint(1, 20, alive.shape).float()
    batch = Batch(observation, context, zeros[..., None].long(), zeros, zeros, zeros, learning, alive, steps_to_live, 2)
    return policy.requires_grad_(), batch


def for_everyone(batch):
    return replace(batch, has_every_row=True)


def outputs_and_gradients(policy, batch, assess=None):
    logits, value, further = (assess or policy.assess)(batch)
    assert logits.isfinite().all()
    logits = pick(logits.unflatten(0, value.shape), batch.learning) if batch.has_every_row else logits
    loss = logits.sin().mean() + value.sin().mean() + (0 if further is None else further)
    return logits, value, further, torch.autograd.grad(loss, list(policy.parameters()), materialize_grads=True)


def play(policy, batch):
    return logits_and_memory(policy.actor, batch.observation, batch.context, None)


@every_case
def test_fixed_shapes_give_the_compact_outputs_and_gradients(case):
    policy, batch = policy_and_batch(case)
    expected = outputs_and_gradients(policy, batch)
    assert policy.takes_everyone

    assert_close(outputs_and_gradients(policy, for_everyone(batch)), expected, atol=1e-4, rtol=1e-3)
    with fixed_shapes():
        for given in (batch, for_everyone(batch)):
            assert_close(outputs_and_gradients(policy, given), expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("case", ["model=concentration", "model=recurrent algo=ippo algo.sharing=type"])
def test_without_a_mask_only_those_who_act_get_a_new_memory(case):
    policy, batch = policy_and_batch(case)
    observation = replace(batch.observation, waiting=torch.rand(batch.learning.shape) < 0.3)
    acting, expected = observation.to_act, observation.memory.clone()
    logits, expected[acting] = policy.actor.step(observation, batch.context, acting)

    with fixed_shapes():
        found = policy.actor.step(observation, batch.context, None)

    assert_close((found[0][acting.flatten()], found[1]), (logits, expected.flatten(0, 1)), atol=1e-4, rtol=1e-3)


@every_case
def test_playing_learning_and_statistics_need_no_value_from_the_device(case):
    policy, batch = policy_and_batch(case)
    tensors = {name: one.to("meta") for name, one in vars(batch).items() if isinstance(one, torch.Tensor)}
    observation = batch.observation.map(lambda block: block.to("meta"))
    context = Context(batch.context.table.to("meta"), batch.context.index.to("meta"))
    batch = replace(for_everyone(batch), observation=observation, context=context, **tensors)
    policy.to("meta")

    logits, value, _ = policy.assess(batch)
    (logits.sum() + value.sum()).backward()
    policy.update_statistics(observation)
    policy.take_in_returns(batch.returns, batch.valued)

    assert len(play(policy, batch)[0]) == len(logits) == value.numel()


@every_case
def test_replayed_statistics_are_those_of_the_compact_code(case):
    (policy, batch), (compact, _) = policy_and_batch(case), policy_and_batch(case)
    returns = torch.where(batch.valued, 5 + torch.randn(batch.valued.shape), torch.nan)

    def take_in(policy):
        policy.update_statistics(batch.observation)
        policy.take_in_returns(returns, batch.valued)

    with fixed_shapes(), Trace() as trace:
        take_in(policy)
    take_in(compact)
    for block in (returns, batch.observation.own, batch.observation.entities):
        block.mul_(3)
    trace.replay()
    take_in(compact)

    assert_close(policy.state_dict(), compact.state_dict())


@every_case
def test_it_compiles_whole_in_mixed_precision_and_gives_float32(case):
    policy, batch = policy_and_batch(case)
    batch = for_everyone(batch)

    def mixed(policy, batch):
        assert policy.takes_everyone
        with precision(batch.valued.device, mixed=True):
            return *policy.assess(batch)[:2], *(play(policy, batch) if memory_size(policy.actor) else ())

    torch.compiler.reset()
    with fixed_shapes():
        found = torch.compile(mixed, backend="eager", fullgraph=True, dynamic=False)(policy, batch)
        assert_close(found, mixed(policy, batch), atol=0, rtol=0)
        exact = policy.assess(batch)[:2]

    assert {one.dtype for one in (*found, *mixed(policy, batch))} == {torch.float32}
    assert not torch.equal(found[0], exact[0])
    for rough, one in zip(found, exact, strict=False):
        assert (rough - one).abs().mean() < 0.05 * one.abs().mean()


def test_geometry_is_not_rounded_in_mixed_precision():
    policy, batch = policy_and_batch("model=relative")
    features, observation = policy.actor.features, batch.observation

    def measure():
        seen = features.sightings(observation, None)
        return seen.features, seen.own, features.units(observation)[0]

    expected = measure()
    with precision(torch.device("cpu"), mixed=True):
        assert_close(measure(), expected, atol=1e-4, rtol=1e-4)


class RepeatedSums(TorchDispatchMode):
    """Lists the operations that add several numbers into one place, which a GPU does in no fixed order."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operation, types, arguments=(), named=None):
        name = operation.overloadpacket.__name__.strip("_")
        if name in ("index_add", "scatter_add"):
            dim, index = arguments[1] if name == "scatter_add" else 0, arguments[2]
            if (index.sort(dim).values.diff(dim=dim) == 0).any():
                self.found.append(name)
        elif name.startswith(("index_put", "embedding")):
            self.found.append(name)
        return operation(*arguments, **named or {})


@every_case
def test_no_gradient_is_summed_through_an_index_with_repeats(case):
    policy, batch = policy_and_batch(case)
    with fixed_shapes(), RepeatedSums() as sums:
        outputs_and_gradients(policy, for_everyone(batch))
    assert not sums.found


def test_a_nan_that_nobody_sees_reaches_no_gradient():
    policy, batch = policy_and_batch("general on everything")
    views = batch.observation.views
    views[views == 0], batch.observation.entities[:, 0] = -1, torch.nan
    with fixed_shapes():
        assert all(one.isfinite().all() for one in outputs_and_gradients(policy, for_everyone(batch))[3])


def test_a_plugin_that_replaces_a_method_must_declare_fixed_shapes_itself():
    class Assessing:
        def assess(self, batch): ...

    class Mixed(Assessing, GeneralNet): ...

    class Declared(Mixed):
        fixed_shapes = True

    class Untouched(GeneralNet): ...

    class Masking(GeneralActor):
        def forward(self, observation, context, acting): ...

    given = SPECS["vector"], tiny_config("model=general").model
    found = [kind(*given, hyper_network=False).takes_everyone for kind in (Mixed, Declared, Untouched)]
    assert found == [False, True, True]
    assert not takes_everyone(Masking(*given, hyper_network=False))


def test_a_hook_on_any_of_the_separate_actors_gets_a_mask():
    policy = build_policy(tiny_config("model=general", "algo=mappo", "algo.sharing=type"), SPECS["vector"])
    policy.actor.actors[1].register_forward_hook(lambda *_: None)
    assert not policy.takes_everyone


def test_a_plugins_return_statistics_get_only_the_valued_returns():
    class Keeping(GeneralNet):
        def update_return_statistics(self, returns):
            self.kept = returns

    policy = Keeping(SPECS["vector"], tiny_config("model=general").model, hyper_network=False)
    policy.take_in_returns(torch.tensor([[1.0, 2], [3, 4]]), torch.tensor([[True, False], [False, True]]))
    assert policy.kept.tolist() == [1, 4]


@pytest.mark.parametrize("is_declared", [True, False], ids=["the example", "indexing by the mask"])
def test_a_plugins_actor_gets_none_only_if_it_declares_fixed_shapes(is_declared, monkeypatch):
    monkeypatch.setattr(networks, "_CUSTOM", {})
    actor = runpy.run_path(str(ROOT / "examples/custom_network.py"))["Actor"]
    if not is_declared:
        del actor.fixed_shapes
        actor.forward = lambda self, observation, context, acting: self.layers(observation.own[acting])
    overrides = "model=custom", "model.name=mlp", "algo=ippo", "algo.sharing=type"
    policy = build_policy(tiny_config(*overrides), team_spec())
    _, batch = policy_and_batch("model=relative")
    expected = outputs_and_gradients(policy, batch)

    with fixed_shapes():
        assert policy.takes_everyone == is_declared
        assert_close(outputs_and_gradients(policy, replace(batch, has_every_row=is_declared)), expected)


@pytest.mark.parametrize("case", [*BATTLES[:-3], "model=recurrent algo=mappo algo.sharing=type"])
def test_hooks_on_an_actor_count_in_playing_and_in_learning(case):
    policy, batch = policy_and_batch(case)
    blurred = replace(batch, observation=replace(batch.observation, entities=batch.observation.entities / 2))

    def play_and_learn(batch):
        played, memory = logits_and_memory(policy.actor, batch.observation, batch.context, batch.learning)
        return played, policy.assess(batch)[0], memory

    played, learned, memory = play_and_learn(blurred)
    for actor in getattr(policy.actor, "actors", [policy.actor]):
        actor.register_forward_pre_hook(lambda _, given: (blurred.observation, *given[1:]))
        actor.register_forward_hook(lambda _, __, logits: -logits)

    assert_close(play_and_learn(batch), (-played, -learned, memory), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("shapes", [nullcontext, fixed_shapes])
def test_statistics_ignore_a_segment_in_which_nothing_counts(shapes):
    policy, batch = policy_and_batch("general on everything")
    nobody, returns = torch.zeros_like(batch.valued), torch.full(batch.valued.shape, torch.nan)
    empty = replace(batch.observation, alive=nobody, views=torch.full_like(batch.observation.views, -2))
    empty = replace(empty, own=empty.own * torch.nan, state=empty.state * torch.inf)

    for _ in range(2):  # before any segment has counted, and after one has
        before = copy.deepcopy(policy.state_dict())
        with shapes():
            policy.update_statistics(empty)
            policy.take_in_returns(returns, nobody)
        assert_close(policy.state_dict(), before, atol=0, rtol=0)
        policy.update_statistics(batch.observation)
        policy.take_in_returns(batch.steps_to_live, batch.valued)
