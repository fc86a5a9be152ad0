"""Whatever is done to the default network takes effect, although it has kernels."""

import copy
import inspect
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations

import hmp_pl
from hmp_pl.cpu import fast_paths
from hmp_pl.cpu.definitions import digest_of
from hmp_pl.modules import networks
from hmp_pl.modules.networks.relative import features, kernels, network
from tests.helpers import ROOT, build_policy, differences, load, team_spec, tiny_config, train
from tests.modules.networks.test_compiled import case, outputs

SHORT = "max_updates=2", "evaluation.episodes=2", "evaluation.sampled_episodes=0"


def weights(folder, *overrides):
    return load(train(folder, *SHORT, *overrides))["state_dict"]


@pytest.fixture(scope="module")
def in_pytorch(tmp_path_factory):
    return weights(tmp_path_factory.mktemp("plain"), "model.compiled=false")


@pytest.fixture(autouse=True)
def _fresh_report():
    fast_paths.forget()


def test_a_forward_hook_on_the_critic_trains_as_without_kernels(tmp_path, monkeypatch, in_pytorch):
    def hooked(*arguments, **options):
        policy = network.RelativeNet(*arguments, **options)
        policy.critic.mix.register_forward_hook(lambda module, inputs, output: output.tanh())
        return policy

    monkeypatch.setattr(networks, "RelativeNet", hooked)

    found = weights(tmp_path / "default")

    assert fast_paths.in_use()["network"] == fast_paths.PathInUse(False, "RelativeCritic.mix has a hook")
    assert differences(found, in_pytorch)
    assert not differences(found, weights(tmp_path / "plain", "model.compiled=false"))


def test_a_layer_edited_in_the_source_trains_as_without_kernels(tmp_path, in_pytorch):
    """The edit is too slight for a comparison of results, and changes nothing while the biases are still zero."""
    package = Path(hmp_pl.__file__).parent
    shutil.copytree(package, tmp_path / "src/hmp_pl", ignore=shutil.ignore_patterns("*.ckpt"))
    (tmp_path / "conf").symlink_to(ROOT / "conf")
    source = tmp_path / "src/hmp_pl" / Path(network.__file__).relative_to(package)
    source.write_text(source.read_text().replace("self.ask(hidden)", "self.ask(hidden) + 1e-3 * self.ask.bias"))
    script = (
        "from pathlib import Path; from tests.helpers import train\n"
        f"for choice in ('true', 'false'): train(Path(choice), *{SHORT}, f'model.compiled={{choice}}')"
    )
    paths = f"import sys; sys.path[:0] = {[str(tmp_path / 'src'), str(ROOT)]}\n"
    subprocess.run([sys.executable, "-c", paths + script], cwd=tmp_path, check=True, timeout=200)

    found, expected = (load(tmp_path / choice)["state_dict"] for choice in ("true", "false"))
    assert differences(found, in_pytorch)
    assert not differences(found, expected)


def test_checking_changes_no_weight_and_raises_no_alarm(tmp_path, monkeypatch):
    seldom = weights(tmp_path / "seldom")
    monkeypatch.setattr(kernels, "CHECK_EVERY", 2)

    assert not differences(weights(tmp_path / "often"), seldom)
    assert fast_paths.in_use()["network"].is_fast


def test_checking_draws_no_random_number():
    fused, _, inputs = case()
    before = torch.get_rng_state()

    with torch.inference_mode():
        copy.deepcopy(fused.actor)(*inputs)

    assert torch.get_rng_state().equal(before)
    assert fast_paths.in_use()["network"].is_fast


class Doubled(nn.Linear):
    def forward(self, inputs):
        return 2 * super().forward(inputs)


def observe(*_):
    return None


EDITS = {
    "observing hook": lambda net: net.actor.score.register_forward_hook(observe),
    "hook on the policy": lambda net: net.register_forward_hook(observe),
    "pre-hook": lambda net: net.actor.modulation.generate[1].register_forward_pre_hook(lambda _, given: given[0] + 1),
    "backward hook": lambda net: net.critic.mix.register_full_backward_hook(lambda _, given, __: (2 * given[0],)),
    "backward pre-hook": lambda net: net.actor.mix.register_full_backward_pre_hook(lambda _, given: (-given[0],)),
    "replaced layer": lambda net: setattr(net.actor, "mix", nn.Linear(64, 64)),
    "layer's class": lambda net: setattr(net.actor.ask, "__class__", Doubled),
    "added layer": lambda net: net.critic.modulation.generate.append(nn.Tanh()),
    "dropout": lambda net: setattr(net.actor, "mix", nn.Sequential(net.actor.mix, nn.Dropout(0.5))),
    "replaced parameter": lambda net: setattr(net.critic.mix, "bias", nn.Parameter(torch.ones(64))),
    "removed parameter": lambda net: setattr(net.critic.mix, "bias", None),
    "added parameter": lambda net: setattr(net.actor, "extra", nn.Parameter(torch.ones(1))),
    "parametrisation": lambda net: parametrizations.weight_norm(net.actor.gather),
    "instance's method": lambda net: setattr(net.actor.mix, "forward", torch.tanh),
    "features' setting": lambda net: setattr(net.critic.features, "present", net.critic.features.columns[5]),
    "buffer in place": lambda net: net.actor.features.scales.data.mul_(1.00001),
    "replaced buffer": lambda net: setattr(net.actor.features, "scales", net.actor.features.scales * 1.00001),
}


def seeded_outputs(policy, inputs):
    torch.manual_seed(0)
    return outputs(policy, inputs)


@pytest.mark.parametrize("edit", EDITS)
def test_a_change_to_a_network_in_use_gives_exactly_pytorchs_results(edit):
    fused, plain, inputs = case()
    outputs(fused, inputs)
    assert fused.kernels.refusal is None

    for policy in (fused, plain):
        torch.manual_seed(0)
        EDITS[edit](policy)

    assert not differences(seeded_outputs(fused, inputs), seeded_outputs(plain, inputs))


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (network, "normalised_relu", torch.tanh),
        (features, "_CROWD_RADII", (1.0, 2.00001)),
        (features.RelativeFeatures, "_own", lambda self, own: (own[..., :19] * 0, own @ self.own_summary, own.T[:3])),
        (nn.functional, "linear", lambda inputs, weight, bias: inputs @ weight.T + 1.00001 * bias),
    ],
    ids=lambda one: one if isinstance(one, str) else "",
)
def test_a_patch_counts_from_the_next_call_and_for_good(owner, name, value, monkeypatch):
    fused, plain, inputs = case()
    outputs(fused, inputs)

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, value)
        assert not differences(outputs(fused, inputs), outputs(plain, inputs))

    assert not differences(outputs(fused, inputs), outputs(plain, inputs))
    assert f"{name} has been patched" in fast_paths.in_use()["network"].detail


def test_a_function_reloaded_in_place_counts(monkeypatch):
    fused, plain, inputs = case()
    monkeypatch.setattr(network.normalised_relu, "__code__", (lambda values: values.relu()).__code__)

    assert not differences(outputs(fused, inputs), outputs(plain, inputs))
    assert fused.kernels.refusal == "a function has been reloaded"


def test_a_global_hook_sees_the_layers():
    fused, _, inputs = case()
    called = []

    with nn.modules.module.register_module_forward_hook(lambda module, *_: called.append(module)):
        fused(*inputs)

    assert fused.actor.score in called
    assert fused.critic.refine in called


def test_a_subclass_runs_in_pytorch():
    class Mine(network.RelativeNet):
        pass

    assert Mine(team_spec(), tiny_config().model, hyper_network=True).kernels.refusal == "Mine is a subclass"


def test_harmless_changes_keep_the_kernels():
    fused, _, inputs = case()
    fused.eval().cpu().load_state_dict(fused.state_dict())
    fused.note = "mine"
    fused.actor.features.scales = fused.actor.features.scales.clone()

    outputs(fused, inputs)

    assert fast_paths.in_use()["network"].is_fast


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda actor: pickle.loads(pickle.dumps(actor))])
def test_a_copy_of_the_actor_inherits_the_verdict_and_is_watched_itself(duplicate):
    fused, plain, inputs = case()
    untouched, hooked = duplicate(fused.actor), duplicate(fused.actor)
    hooked.mix.register_forward_hook(observe)
    fused.critic.mix.register_forward_hook(observe)

    expected = plain.actor(*inputs)
    assert duplicate(fused.actor)(*inputs).equal(expected)
    assert hooked(*inputs).equal(expected)
    assert not untouched(*inputs).equal(expected)


class _Steeper(torch.autograd.Function):
    forward = staticmethod(lambda ctx, values: values.clone())
    backward = staticmethod(lambda ctx, gradient: 1.01 * gradient)


@pytest.mark.parametrize("change", [lambda values: 1.01 * values, _Steeper.apply], ids=["outputs", "gradients"])
def test_a_difference_that_only_results_show_is_found_behind_a_layer_of_zeros(change, monkeypatch):
    fused, plain, inputs = case()
    for policy in (fused, plain):
        nn.init.zeros_(policy.actor.score.weight)
    monkeypatch.setattr(kernels, "CHECK_EVERY", 3)
    fused(*inputs)
    gather = torch.Tensor.gather  # only the attacks' scores pass through it
    monkeypatch.setattr(torch.Tensor, "gather", lambda *given: change(gather(*given)))

    with torch.inference_mode():
        for _ in range(3):
            fused.actor(*inputs)

    assert fused.kernels.refusal == "the kernels disagree with RelativeActor"
    assert not differences(outputs(fused, inputs), outputs(plain, inputs))


@pytest.mark.parametrize(("override", "reason"), [("model.compiled=false", "compiled"), ("model.width=40", "width")])
def test_the_reason_for_pytorch_is_reported(override, reason):
    build_policy(tiny_config(override), team_spec())(*case()[2])

    assert reason in fast_paths.in_use()["network"].detail


def test_a_digest_follows_the_code_and_not_its_remarks():
    source = inspect.getsource(network)
    remarks = source.replace("One value for", "A value for").replace("# attack it", "# hit it")

    assert digest_of(remarks.replace("-> Tensor", "-> object") + "\n\n") == digest_of(source)
    assert digest_of(source.replace("dim=1", "dim=0")) != digest_of(source)
    assert digest_of(source.replace("dim=1", "dim=0"), ["RelativeActor"]) == digest_of(source, ["RelativeActor"])


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("linear, normalised_relu\n", "linear\nfrom torch import relu as normalised_relu\n", True),
        ("networks.common.layers import", "networks.my_layers import", True),
        ("\nclass RelativeCritic", "\nfrom mine import *\nclass RelativeCritic", True),
        ("\nclass RelativeCritic", "\nfrom mine import RelativeActor\nclass RelativeCritic", True),
        ("\nclass RelativeCritic", "\ndef normalised_relu(values): return values\nclass RelativeCritic", True),
        ("import torch\n", "import torch\nimport math\n", False),
        ("from typing import Any", "from mine import Any", False),
    ],
)
def test_a_digest_follows_where_the_codes_names_come_from(old, new, counts):
    source = inspect.getsource(network)
    assert old in source

    for only in (None, ["RelativeActor"]):
        assert (digest_of(source.replace(old, new), only) != digest_of(source, only)) == counts
