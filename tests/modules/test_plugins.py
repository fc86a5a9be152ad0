"""An algorithm is a part: a researcher's own takes effect, and a mistake in it is named before training starts."""

import ast
import json
import os
import runpy
import shutil
import sys

import pytest
import torch
from hydra.core.config_store import ConfigStore
from torch import nn

from hmp_pl import api
from hmp_pl.commands.composition import load_config
from hmp_pl.config import algo
from hmp_pl.modules import networks
from hmp_pl.modules.algorithms.ppo import advantages, losses
from hmp_pl.modules.learner import learner_for
from tests.helpers import (
    HMP_PL,
    ROOT,
    TRAIN,
    differences,
    load,
    rows,
    run,
    team_spec,
    tiny,
    tiny_config,
    train,
    training_state,
)

EXAMPLE = ROOT / "examples" / "reinforce.py"
WITH_EXAMPLE = os.environ | {"HMP_PL_PLUGINS": str(EXAMPLE)}
REINFORCE = tiny("algo=reinforce", "logger=none", "algo.baseline_rate=0.3")


@pytest.fixture(autouse=True)
def _own_registries(monkeypatch):
    monkeypatch.setattr(algo, "_ALGORITHMS", dict(algo.algorithms()))
    monkeypatch.setattr(networks, "_CUSTOM", {})
    monkeypatch.setitem(ConfigStore.instance().repo, "algo", {})


def weights(folder, name="last.ckpt"):
    return load(folder, name)["state_dict"]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return train(tmp_path_factory.mktemp("plain"), "max_updates=4")


def command(folder, *arguments):
    done = run([*TRAIN, *arguments], folder, env=WITH_EXAMPLE | {"WANDB_CONFIG_DIR": str(folder)})
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.parametrize("from_call", [0, 4], ids=["at once", "after two updates"])
def test_an_edited_loss_changes_the_weights(tmp_path, monkeypatch, plain, from_call):
    original, calls = losses.dual_clip_loss, iter(range(100))

    def flipped(log_ratio, advantage, **clips):
        return original(log_ratio, -advantage if next(calls) >= from_call else advantage, **clips)

    monkeypatch.setattr(losses, "dual_clip_loss", flipped)
    train(tmp_path, "max_updates=4")

    assert differences(weights(tmp_path), weights(plain))
    assert bool(differences(*(weights(one, "update-000002.ckpt") for one in (tmp_path, plain)))) == (from_call == 0)


def test_edited_advantages_change_the_weights(tmp_path, monkeypatch, plain):
    monkeypatch.setattr(advantages, "standardise", lambda advantage, learning: advantage)
    assert differences(weights(train(tmp_path, "max_updates=4")), weights(plain))


@pytest.mark.parametrize(("penalty", "differs"), [(0, False), (0.5, True)])
def test_the_example_of_a_further_term_is_ppo_but_for_that_term(tmp_path, plain, penalty, differs):
    runpy.run_path(ROOT / "examples" / "logit_penalty.py")

    api.train(
        tiny("algo=logit_penalty", f"algo.penalty={penalty}", "max_updates=4", "logger=none", f"run_dir={tmp_path}")
    )

    assert bool(differences(weights(tmp_path), weights(plain))) == differs
    assert (rows(tmp_path)[-1]["loss/logit_penalty"] > 0) == differs


def test_other_optimisers_step_at_their_own_annealed_rates(tmp_path, plain):
    class TwoOptimisers(api.PPO):
        def configure_optimizers(self):
            rate = self.settings.learning_rate
            return [
                torch.optim.SGD(self.policy.actor.parameters(), 10 * rate),
                torch.optim.AdamW(self.policy.critic.parameters(), rate),
            ]

    api.register_algorithm("two", TwoOptimisers)
    result = api.train(tiny("algo=two", "max_updates=4", "logger=none", f"run_dir={tmp_path}"))

    rates = [state["param_groups"][0]["lr"] for state in load(tmp_path)["optimizer_states"]]
    assert rates == pytest.approx([factor * result.metrics[-1]["schedule/learning_rate"] for factor in (10, 1)])
    assert {name.split(".")[3] for name in differences(weights(tmp_path), weights(plain))} == {"actor", "critic"}


def test_the_example_algorithm_is_short_and_uses_only_the_api():
    nodes = list(ast.walk(ast.parse(EXAMPLE.read_text())))
    assert len(EXAMPLE.read_text().splitlines()) < 100
    assert {node.module for node in nodes if isinstance(node, ast.ImportFrom)} == {"hmp_pl.api"}


@pytest.mark.parametrize("more", [(), ("opponent=self_play",), ("trainer=ddp", "threads=2")], ids=str)
def test_it_joins_a_league_and_resumes_exactly(tmp_path, more):
    command(tmp_path, *REINFORCE, *more, "run_dir=unbroken", "max_updates=4")
    shutil.copytree(tmp_path / "unbroken", tmp_path / "broken")

    stderr = command(tmp_path, "resume=broken/checkpoints/update-000002.ckpt", "max_updates=4")

    assert "Nothing to do" not in stderr
    assert differences(training_state(tmp_path / "broken"), training_state(tmp_path / "unbroken")) == []
    assert any(row["league/frozen_share"] for row in rows(tmp_path / "broken"))
    assert rows(tmp_path / "broken")[-1]["train/baseline"] == pytest.approx(
        weights(tmp_path / "broken")["teams.0.baseline"].item(), abs=0.1
    )


def test_it_sweeps_is_tuned_live_meets_ppo_and_is_played_and_reported(tmp_path):
    (tmp_path / "duel").mkdir()
    (tmp_path / "duel" / "tune.yaml").write_text("algo.entropy: 0.5")
    command(tmp_path, "-m", *REINFORCE, "algo.gamma=0.5,0.9", "max_updates=1", "run_dir=sweep")
    command(tmp_path, *REINFORCE, "opponent=learner", "opponent.algo.name=ppo_ma", "max_updates=1", "run_dir=duel")

    report = json.loads(run([*HMP_PL, "report", "sweep", "--json"], tmp_path, env=WITH_EXAMPLE).stdout)
    played = run([*HMP_PL, "replay", "sweep/0@1", "--opponent", "duel", "-o", "a.json"], tmp_path, env=WITH_EXAMPLE)
    without = run([*HMP_PL, "eval", "duel"], tmp_path)

    assert [group["label"] for group in report["groups"]] == ["algo.gamma=0.5", "algo.gamma=0.9"]
    assert {"loss/entropy_bonus", "team1/loss/value"} <= rows(tmp_path / "duel")[0].keys()
    assert load(tmp_path / "duel")["hmp_pl"]["config"]["algo"]["entropy"] == 0.5
    assert played.returncode == 0, played.stderr
    assert (without.returncode, "HMP_PL_PLUGINS" in without.stderr) == (2, True)


def test_a_learner_that_draws_from_torchs_own_generator_resumes_exactly(tmp_path):
    class Noisy(api.PPO):
        def losses(self, batch):
            return {name: term * torch.rand(()) for name, term in super().losses(batch).items()}

    api.register_algorithm("noisy", Noisy)
    for name, updates in [("unbroken", 3), ("broken", 2), ("broken", 3)]:
        api.train(
            tiny("algo=noisy", "logger=none", "resume=auto", f"run_dir={tmp_path / name}", f"max_updates={updates}")
        )

    assert differences(weights(tmp_path / "broken"), weights(tmp_path / "unbroken")) == []


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"losses": lambda self, batch: batch.returns.sum()}, r"Broken.losses\(\) should return a dict"),
        ({"losses": lambda self, batch: {"mine": batch.returns}}, r"'mine' of Broken.losses\(\) has shape \[64, 10\]"),
        ({"losses": lambda self, batch: {"mine": batch.returns.sum()}}, "no term .* has a gradient"),
        ({"minibatches": lambda self, rng: None}, r"Broken.minibatches\(\) should yield"),
        ({"configure_optimizers": lambda self: None}, "should return an optimiser"),
        ({"before_update": lambda self: setattr(self, "exploration", 0.1)}, "exploration should be"),
        (
            {"take_in": lambda self, rollout: rollout.batch(advantage=rollout.reward[0], returns=rollout.reward)},
            r"advantage should be \[time, env, agent\] = \[16, 8, 10\], got \[8, 10\]",
        ),
    ],
)
def test_a_mistake_in_a_learner_is_named_before_the_folder_is_made(tmp_path, methods, message):
    api.register_algorithm("broken", type("Broken", (api.PPO,), methods))
    with pytest.raises(api.UserError, match=message):
        api.train(tiny("algo=broken", f"run_dir={tmp_path / 'run'}"))
    assert not (tmp_path / "run").exists()


class Constant(nn.Module):
    def __init__(self, *shape):
        super().__init__()
        self.output = nn.Parameter(torch.zeros(shape))

    def forward(self, observation, context, acting=None):
        return self.output


@pytest.mark.parametrize(
    ("part", "module", "message"),
    [
        ("actor", Constant(80, 19), r"logits of Net's actor should be .* \[acting agent, action\] = \[79, 19\]"),
        ("critic", Constant(8), r"values of Net's critic should be .* = \[8, 10\], got shape \[8\]"),
        ("critic", None, "Net has no critic"),
    ],
)
def test_a_mistake_in_a_network_is_named_before_the_folder_is_made(tmp_path, part, module, message):
    class Net(runpy.run_path(ROOT / "examples" / "custom_network.py")["MlpNet"]):
        def __init__(self, spec):
            super().__init__(spec)
            setattr(self, part, module) if module else delattr(self, part)

    api.register_model("net", Net)
    with pytest.raises(api.UserError, match=message):
        api.train(tiny("model=custom", "model.name=net", f"run_dir={tmp_path / 'run'}"))
    assert not (tmp_path / "run").exists()


def test_a_missing_method_and_a_name_taken_twice_are_named():
    class Lazy(api.Learner):
        def take_in(self, rollout): ...

    class First(api.PPO): ...

    class Second(api.PPO): ...

    with pytest.raises(api.UserError, match=r"'lazy' lacks losses\(\) and minibatches\(\)"):
        api.register_algorithm("lazy", Lazy)
    with pytest.raises(api.UserError, match=r"derived from hmp_pl\.api\.Learner"):
        api.register_algorithm("plain", dict)
    for register in (api.register_algorithm, api.register_model):
        register("mine", First)
        register("mine", First)  # as when a notebook's cell is run again
        with pytest.raises(api.UserError, match=r"'mine' is taken by .*First in .*choose another for .*Second"):
            register("mine", Second)
    api.register_algorithm("ppo_ma", First)
    with pytest.raises(api.UserError, match="'ppo_ma' is taken"):
        api.train(tiny("algo=ppo_ma"))


def test_a_run_of_a_plugin_whose_name_we_took_later_still_opens(tmp_path):
    class Mine(api.PPO): ...

    api.register_algorithm("mine", Mine)
    folder = api.train(tiny("algo=mine", "max_updates=1", f"run_dir={tmp_path / 'run'}")).folder
    for path in (folder / "checkpoints").glob("*.ckpt"):
        content = torch.load(path)
        content["hmp_pl"]["config"]["algo"] |= {"name": "mat", "kind": "mat"}
        torch.save(content, path)

    api.register_algorithm("mat", Mine)

    assert api.evaluate(folder, episodes=2)["episodes"] == 2
    resumed = api.train([f"resume={folder}", "max_updates=2"])
    assert (resumed.config.algo.kind, resumed.env_steps) == ("mat", 2 * resumed.config.env_steps_per_update)
    with pytest.raises(api.UserError, match="'mat' is taken"):
        api.train(tiny("algo=mat"))


@pytest.mark.parametrize("base", [api.RelativeNet, api.RecurrentNet])
def test_a_subclass_of_one_of_our_networks_is_registered_as_it_is(tmp_path, base):
    class Doubled(base):
        def value(self, observation, context):
            return 2 * super().value(observation, context)

    api.register_model("doubled", Doubled)
    own = ("model=custom", "model.name=doubled", "logger=none", "max_updates=2", f"run_dir={tmp_path}")
    with pytest.raises(api.UserError, match=r"a kind of model=.*did you mean 'width'"):
        api.train(tiny(*own, "model.options.widht=16"))

    api.train(tiny(*own, "model.options.width=16"))

    assert weights(tmp_path)[f"teams.0.policy.critic.{'mix' if base is api.RelativeNet else 'share'}.bias"].shape == (
        16,
    )
    assert api.evaluate(tmp_path, episodes=1)["episodes"] == 1


@pytest.mark.parametrize("model", ["recurrent", "concentration"])
def test_a_hook_on_an_actor_with_a_memory_changes_both_acting_and_learning(tmp_path, model):
    class Hooked(api.PPO):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.actor.register_forward_hook(lambda actor, inputs, logits: 300 * logits)

    api.register_algorithm("hooked", Hooked)
    own = (f"model={model}", "algo.minibatches=1", "max_updates=2", "logger=none", "evaluation.every_env_steps=1e6")
    (_, row) = api.train(tiny("algo=hooked", *own, f"run_dir={tmp_path}")).metrics

    assert row["loss/entropy"] < 2
    assert row["loss/kl"] == pytest.approx(0, abs=1e-6)


def test_a_rate_of_ones_own_can_be_tuned_and_a_scheduler_counts(tmp_path):
    class Scheduled(api.PPO):
        class Settings(api.PPO.Settings):
            rate: api.Tunable[float] = 1e-3

        def configure_optimizers(self):
            optimizer = torch.optim.SGD(self.parameters(), self.settings.rate)
            self.scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
            return optimizer

        def after_update(self):
            self.scheduler.step()

    api.register_algorithm("scheduled", Scheduled)
    line = tiny(
        "algo=scheduled", "algo.final_learning_rate_share=1", "logger=none", "resume=auto", f"run_dir={tmp_path}"
    )
    api.train([*line, "max_updates=1"])
    (tmp_path / "tune.yaml").write_text("algo.rate: 0.008")
    api.train([*line, "max_updates=3"])

    assert load(tmp_path)["optimizer_states"][0]["param_groups"][0]["lr"] == pytest.approx(0.008 / 2**3)


def test_a_buffer_refuses_what_a_resume_could_not_bring_back():
    buffer = learner_for(tiny_config(), team_spec()).buffer
    buffer[1] = {"reward": torch.zeros(1)}
    for key, entry, message in [(1, {}, "must rise"), (2, [torch.zeros(1)], "dict of tensors")]:
        with pytest.raises(api.UserError, match=message):
            buffer[key] = entry


def test_a_script_finds_the_plugins_that_the_environment_names(tmp_path):
    command(tmp_path, *REINFORCE, "max_updates=1", "run_dir=run")
    script = "from hmp_pl.api import load_policy; load_policy('run')"
    assert run([sys.executable, "-c", script], tmp_path, env=WITH_EXAMPLE).returncode == 0


def test_a_further_learners_algorithm_survives_an_override_of_its_keys():
    algo = tiny_config("opponent=learner", "opponent.algo=iql", "opponent.algo.gamma=0.9").opponent.algo
    assert (algo.name, algo.gamma) == ("iql", 0.9)


@pytest.mark.parametrize(("base", "key"), [(api.PPO, "clip"), (api.QLearning, "td_lambda")])
def test_a_users_file_named_after_their_algorithm_sets_its_values(tmp_path, recwarn, base, key):
    api.register_algorithm("mine", type("Mine", (base,), {}))
    (tmp_path / "algo").mkdir()
    (tmp_path / "algo" / "mine.yaml").write_text(f"{key}: 0.125")

    algo = load_config([f"hydra.searchpath=['file://{tmp_path}']", "algo=mine"]).algo

    assert (algo.kind, getattr(algo, key), list(recwarn)) == ("mine", 0.125, [])
