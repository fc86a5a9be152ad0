import json
import re
import runpy
from contextlib import closing

import numpy as np
import onnxruntime
import pytest
import torch

from hmp_pl.api import TeamActions, UserError, load_policy
from hmp_pl.commands import export as command
from hmp_pl.envs.legal import random_legal
from hmp_pl.modules import networks
from hmp_pl.system import extras
from tests.helpers import HMP_PL, ROOT, run
from tests.inference.players import BATTLE, CONNECT_FOUR, REALM, shaken

CUSTOM = (*BATTLE, "model=custom", "model.name=mlp")


def export(player, folder, *flags):
    command.run([str(player), "-o", str(path := folder / "policy.onnx"), *flags])
    return onnxruntime.InferenceSession(path)


def assert_plays_alike(session, policy, steps=40):
    """Each keeps its own memory, in another number of worlds than the export saw."""
    shapes, rng = {block.name: block.shape for block in session.get_inputs()}, np.random.default_rng(0)
    memory = np.zeros([4, *shapes["memory"][1:]], np.float32) if "memory" in shapes else None
    with closing(policy.make_env(4)) as env:
        env.reset(1)
        for _ in range(steps):
            seen = [env.observe(team) for team in range(len(env.spec.teams))]
            blocks = seen[policy.side].blocks | {"memory": memory}
            actions, probabilities, *remembered = session.run(None, {name: blocks[name] for name in shapes})
            np.testing.assert_allclose(probabilities, policy.probabilities(seen[policy.side]), atol=2e-4)
            np.testing.assert_array_equal(actions, policy.act(seen[policy.side]))
            teams = [
                TeamActions(random_legal(one.legal, spec, rng.random((*one.alive.shape, len(spec.heads)))))
                for one, spec in zip(seen, env.spec.teams, strict=True)
            ]
            teams[policy.side] = TeamActions(actions)
            policy.follow(result := env.step(teams))
            own = result.teams[policy.side]
            memory = remembered[0] * ~(own.terminated | own.truncated)[..., None] if remembered else None


@pytest.fixture
def example_actor(monkeypatch):
    monkeypatch.setattr(networks, "_CUSTOM", {})
    return runpy.run_path(str(ROOT / "examples/custom_network.py"))["Actor"]


def test_the_documented_export_wins_and_plays_as_the_kernels_do(tmp_path, monkeypatch):
    page = (ROOT / "docs/policies.md").read_text("utf-8").partition("## Through ONNX")[2]
    done = run([*HMP_PL, *re.search(r"```sh\nhmp-pl (.*)", page)[1].split()], tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "inputs   entities, views, own, legal, alive\n" in done.stdout
    assert str(ROOT).encode() not in (tmp_path / "policy.onnx").read_bytes()

    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert np.mean(names["wins"]) > 0.5
    assert_plays_alike(names["session"], policy := load_policy("pretrained"), steps=80)
    metadata = names["session"].get_modelmeta().custom_metadata_map
    assert (metadata["task"], metadata["side"], metadata["model"]) == ("uhmap_adversial", "0", "relative")
    assert json.loads(metadata["action_names"]) == [list(policy.spec.heads[0].names)]
    assert [key for key in metadata if f"`{key}`" not in page] == []


@pytest.mark.parametrize(
    ("overrides", "side", "inputs"),
    [
        ((*BATTLE, "model=published"), 0, "entities views"),
        ((*BATTLE, "model.clock=true"), 0, "entities views own memory"),
        ((*REALM, "model=concentration"), 0, "entities views own grid memory"),
        ((*CONNECT_FOUR, "model=recurrent"), 1, "own grid waiting memory"),
        (("env=simple_spread", "env.workers=0", "algo=happo", "algo.sharing=none"), 0, "own"),
        (("env=simple_spread", "env.workers=0", "model=division_tree"), 0, "own"),
    ],
    ids=["published", "clock", "concentration", "recurrent", "separate actors", "division_tree"],
)
def test_built_in_models_play_alike(tmp_path, overrides, side, inputs):
    session = export(player := shaken(tmp_path, *overrides), tmp_path, "--side", str(side))
    assert {block.name for block in session.get_inputs()} == {"alive", "legal", *inputs.split()}
    assert session.get_modelmeta().custom_metadata_map["side"] == str(side)
    assert_plays_alike(session, load_policy(player, side=side))


def test_a_custom_network_is_exported_with_its_edits(tmp_path, example_actor):
    player, plain = shaken(tmp_path, *CUSTOM), example_actor.forward
    example_actor.forward = lambda *inputs: -plain(*inputs)
    session = export(player, tmp_path)
    assert [block.name for block in session.get_inputs()] == ["own", "legal", "alive"]
    assert_plays_alike(session, load_policy(player))


def branching(self, observation, context, acting):
    logits = self.layers(observation.own[acting])
    return logits if logits.sum() > 0 else -logits


def minding_who_acts(self, observation, context, acting):
    return self.layers((observation.own * acting.float().mean(dim=1)[:, None, None])[acting])


def looping(self, observation, context, acting):
    return self.layers(torch.stack([observation.own[world] for world in range(len(acting))])[acting])


@pytest.mark.parametrize(
    ("forward", "reason"),
    [
        (branching, r"test_export.py:\d+: "),
        (looping, "number of worlds"),
        (minding_who_acts, "under onnxruntime its probabilities are off by"),
    ],
)
def test_what_cannot_be_exported_truly_is_refused_in_one_line(tmp_path, capfd, example_actor, forward, reason):
    example_actor.forward = forward
    (path := tmp_path / "policy.onnx").write_bytes(b"earlier")
    with pytest.raises(UserError, match=f"^cannot export [^\n]*{reason}[^\n]*$"):
        export(shaken(tmp_path, *CUSTOM), tmp_path)
    assert path.read_bytes() == b"earlier"
    assert capfd.readouterr() == ("", "")
    assert len.__module__ == "builtins"


def test_scripts_other_suffixes_and_a_missing_extra_are_refused(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="is a script"):
        export("lined_attack", tmp_path)
    with pytest.raises(UserError, match=r"should end in \.onnx"):
        command.run(["pretrained", "-o", str(tmp_path / "policy.pt")])
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="needs the onnx extra"):
        export("pretrained", tmp_path)
    assert list(tmp_path.iterdir()) == []
