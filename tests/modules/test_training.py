"""The models in the collector, the learner and whole runs."""

import json
import os
import runpy
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from hmp_pl.callbacks.schedules import LearnerUpkeep
from hmp_pl.errors import UserError
from hmp_pl.modules import networks
from hmp_pl.runs.checkpoint import read_checkpoint
from hmp_pl.runs.folder import RunFolder
from hmp_pl.runs.players import load_actor
from hmp_pl.tensors.records import log_probs_by_head
from hmp_pl.training.assembly import build_job
from tests.helpers import (
    HMP_PL,
    ROOT,
    build_policy,
    differences,
    load,
    resume,
    run,
    team_spec,
    tiny,
    tiny_config,
    train,
    training_state,
)
from tests.modules.algorithms.test_ppo import gradient, module_and_batch
from tests.modules.toys import Errand, Recall

EXAMPLE = ROOT / "examples" / "custom_network.py"


def play_and_learn(env, model, updates):
    learning = "algo=ppo_ma", "algo.learning_rate=0.01", "algo.passes=2"
    config = tiny_config(f"model={model}", "model.width=16", "rollout.steps=8", *learning)
    job = build_job(config, RunFolder(Path()), env)
    optimizers = job.main.make_optimizers()
    for _ in range(updates):
        for _, minibatch in job.data.next_update():
            job.main.step(minibatch, optimizers)
        LearnerUpkeep(job, []).after_update()
    return job


@pytest.mark.parametrize(
    ("game", "model", "learns"), [(Errand, "general", True), (Recall, "recurrent", True), (Recall, "general", False)]
)
def test_a_toy_is_learned_only_with_what_it_takes(game, model, learns):
    job = play_and_learn(game(), model, updates=25)

    mean_return = job.data.episodes[job.main].total_reward.mean()

    assert mean_return > 80 if learns else abs(mean_return) < 40


def test_an_unused_argument_changes_neither_log_prob_nor_gradient():
    job = play_and_learn(Errand(), "general", updates=3)
    learner, (_, batch) = job.main, next(job.data.next_update())
    errand, slot, cell = batch.actions[:, 0].T
    logits = learner.policy.assess(batch)[0]
    heads = log_probs_by_head(logits, batch.observation.legal[:, 0], learner.spec.head_sizes)
    of_errand, of_slot, of_cell = (
        head[range(len(batch)), a] for head, a in zip(heads, (errand, slot, cell), strict=True)
    )

    def gradient_with_other(slots, cells):
        actions = torch.stack([errand, (slot + slots) % 3, (cell + cells) % 6], dim=1)
        return gradient(learner, replace(batch, actions=actions[:, None]))

    torch.testing.assert_close(batch.log_prob[:, 0], of_errand + torch.where(errand == 0, of_slot, of_cell))
    assert torch.equal(gradient_with_other(errand == 1, errand == 0), gradient(learner, batch))
    assert not torch.equal(gradient_with_other(errand == 0, 0), gradient(learner, batch))


def test_the_prioritised_league_weights_advantages_by_type():
    (module, plain), (_, weighted) = module_and_batch(), module_and_batch("algo=prioritised_league")
    types = torch.tensor(module.spec.agent_types).expand_as(plain.learning)[plain.learning]

    weights = (weighted.advantage / plain.advantage)[plain.learning]

    expected = types.bincount()[types] ** -0.5
    torch.testing.assert_close(weights, expected / expected.mean())
    assert weights.max() > 1.2


@pytest.mark.parametrize("model", ["recurrent", "concentration", "division_tree"])
def test_a_resume_is_exact(tmp_path, model):
    short = "env.num_envs=4", "env.max_steps=6", "rollout.steps=8", "horizon_env_steps=160"
    overrides = f"model={model}", *short, "evaluation.every_env_steps=32", "evaluation.sampled_episodes=0"
    unbroken = train(tmp_path / "unbroken", *overrides, "max_updates=3")
    broken = train(tmp_path / "broken", *overrides, "max_updates=2")
    at_the_break = load(broken)

    resume(broken, max_updates=3)

    assert differences(training_state(broken), training_state(unbroken)) == []
    if model == "division_tree":
        checkpoint = read_checkpoint(broken / "checkpoints" / "last.ckpt")
        assert [int(load_actor(checkpoint, member).actor.level) for member in (None, 1)] == [2, 0]
    else:
        assert at_the_break["RolloutDataModule"]["match"]["memory"][0].any()


def test_the_example_network_trains_and_plays_against_one_with_a_memory(tmp_path):
    env = os.environ | {"HMP_PL_PLUGINS": str(EXAMPLE)}
    custom = tiny("model=custom", "model.name=mlp", "model.options.width=5", "max_updates=1", "env.max_steps=6")
    train(tmp_path / "recurrent", "model=recurrent", "max_updates=1", "evaluation.every_env_steps=1000")

    trained = run([*HMP_PL, "train", *custom, "run_dir=run", "logger=none"], tmp_path, env=env)
    played = run([*HMP_PL, "eval", "run", "--opponent", "recurrent", "--episodes", "2", "--json"], tmp_path, env=env)
    without = run([*HMP_PL, "eval", "run"], tmp_path)

    assert (trained.returncode, played.returncode) == (0, 0), trained.stderr + played.stderr
    assert load(tmp_path / "run")["state_dict"]["teams.0.policy.actor.layers.0.weight"].shape == (5, 20)
    assert json.loads(played.stdout)["episodes"] == 2
    assert (without.returncode, "HMP_PL_PLUGINS" in without.stderr) == (2, True)


def test_mistakes_with_a_custom_model_are_named(monkeypatch):
    monkeypatch.setattr(networks, "_CUSTOM", {})
    build = runpy.run_path(EXAMPLE)["MlpNet"]

    with pytest.raises(UserError, match="'general' is a built-in model"):
        networks.register_model("general", build)
    with pytest.raises(UserError, match=r"do not suit the model 'mlp'.*depth"):
        build_policy(tiny_config("model=custom", "model.name=mlp", "model.options.depth=2"), team_spec())
    networks.register_model("bare", lambda spec: torch.nn.Linear(1, 1))
    with pytest.raises(UserError, match="'bare' must be a Policy with an actor"):
        build_policy(tiny_config("model=custom", "model.name=bare"), team_spec())
