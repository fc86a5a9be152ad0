"""Whole jobs on a CPU that behaves as a GPU does, and whole updates on a device that has no values to wait for."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from pytorch_lightning import Callback

from hmp_pl.callbacks.schedules import finish_update
from hmp_pl.datamodules.rollout import choosing, match, slots
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Networks
from hmp_pl.datamodules.rollout.simulated import SimulatedWorlds
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.league.lineups import Casting
from hmp_pl.league.members import Member
from hmp_pl.modules.networks.policy import Policy
from hmp_pl.runs.folder import RunFolder
from hmp_pl.tensors.capture import Capture
from hmp_pl.training.assembly import build_job
from hmp_pl.training.job import run_job
from tests.graphs import MLP, Traces, as_on_a_gpu, fixed_shapes
from tests.helpers import differences, resume, rows, tiny_config, train, training_state

SHORT = "env.max_steps=6", "rollout.steps=4", "evaluation.every_env_steps=64", "horizon_env_steps=320"
POOL = "opponent.snapshot_every_env_steps=64", "opponent.capacity=2", "opponent.players=[march]"
JOBS = {
    "teammates and resonance": (),
    "a league with a curriculum": (*MLP, "opponent=league", *POOL, "opponent.learners.main_exploiter.max_env_steps=24"),
    "the champion's clock and average": ("opponent=self_play", *POOL, "model.clock=true", "algo.average_share=0.5"),
    "qmix": (*MLP, "algo=qmix", "algo.sequence_steps=3"),
}


class Tuner(Callback):
    """Edits tune.yaml in mid-run, and notes how much has been compiled after each update."""

    def __init__(self, folder):
        self.folder, self.compilations = folder, []

    def on_train_epoch_end(self, trainer, module):
        self.compilations.append(Traces.compilations)
        if trainer.datamodule.progress.update == 3:
            (self.folder / "tune.yaml").write_text(
                "algo.gamma: 0.5\nalgo.max_grad_norm: 0.01\nalgo.learning_rate: 0.01"
            )


def tuned(folder, overrides, updates):
    tuner = Tuner(folder)
    run_job(tiny_config(*SHORT, *overrides, f"max_updates={updates}"), RunFolder(folder), callbacks=[tuner])
    return tuner


def weights_and_worlds(folder):
    state = training_state(folder)
    return {key: state[key] for key in state if key not in ("checkpoints", "captures")}


@pytest.mark.usefixtures("mlp")
@pytest.mark.parametrize("overrides", JOBS.values(), ids=JOBS)
def test_graphs_give_the_weights_of_the_eager_run_through_schedules_tuning_new_members_and_a_resume(
    tmp_path, overrides
):
    eager, replayed = tmp_path / "eager", tmp_path / "replayed"
    with fixed_shapes():
        tuned(eager, overrides, 11)
    with as_on_a_gpu() as traces:
        compilations = tuned(replayed, overrides, 8).compilations
        resume(replayed, max_updates=11)

    assert differences(weights_and_worlds(replayed), weights_and_worlds(eager)) == []
    last = rows(replayed)[-1]
    assert [last[f"fast_path/{part}"] for part in ("collect", "learning")] == [1, 1]
    assert traces.replays > 20
    assert compilations[-1] == compilations[1], "after the first evaluation"
    assert traces.compilations == compilations[-1], "the second job reuses the first's code"
    assert "qmix" in str(overrides) or any(row["league/frozen_share"] for row in rows(replayed))


def test_a_schedule_that_a_graph_holds_as_a_python_number_would_show(tmp_path, monkeypatch):
    """The comparison above can fail: here resonance reaches the collect as a number that torch does not guard."""
    outputs, follow = slots.FixedSlots.outputs, slots.FixedSlots.follow

    def noting_eta(self, plan, *rest):
        self.eta = plan.resonance.eta if plan.resonance else 0.0
        follow(self, plan, *rest)

    def with_number(self, turn):
        found = outputs(self, turn)
        found[0].ways[:, choosing.ETA].fill_(self.eta)
        return found

    monkeypatch.setattr(slots.FixedSlots, "follow", noting_eta)
    monkeypatch.setattr(slots.FixedSlots, "outputs", with_number)
    overrides = *SHORT, "league=none", "max_updates=6"
    with fixed_shapes():
        eager = train(tmp_path / "eager", *overrides)
    with as_on_a_gpu():
        replayed = train(tmp_path / "replayed", *overrides)

    assert differences(training_state(replayed)["state_dict"], training_state(eager)["state_dict"])


def test_a_run_moves_between_the_two_ways_of_computing(tmp_path):
    overrides = *SHORT, "opponent=self_play", *POOL
    unbroken, moved = (
        train(tmp_path / "unbroken", *overrides, "max_updates=6"),
        train(tmp_path / "moved", *overrides, "max_updates=2"),
    )
    with as_on_a_gpu():
        resume(moved, max_updates=4)
    resume(moved, max_updates=6)

    assert [row["episodes"] for row in rows(moved)] == [row["episodes"] for row in rows(unbroken)]
    torch.testing.assert_close(*(training_state(one)["state_dict"] for one in (moved, unbroken)), atol=0.02, rtol=0)


@pytest.mark.parametrize(
    "overrides",
    [
        *(
            [f"algo={name}"]
            for name in [
                "hete_league",
                "prioritised_league",
                "ppo_ma",
                "mappo",
                "ippo",
                "happo",
                "iql",
                "vdn",
                "qmix",
                "qplex",
            ]
        ),
        *([f"model={name}"] for name in ["general", "recurrent", "concentration", "division_tree", "published"]),
    ],
    ids=" ".join,
)
def test_a_whole_update_waits_for_nothing(monkeypatch, overrides):
    """On the `meta` device any wait raises, and so does any shape that depends on a value."""
    meta, config = torch.device("meta"), tiny_config(*SHORT, *overrides)
    monkeypatch.setattr(match, "worlds_of", lambda env: SimulatedWorlds(env, meta))
    monkeypatch.setattr(sys.modules["torch.optim.optimizer"], "_get_fused_kernels_supported_devices", lambda: ["meta"])
    job = build_job(config, RunFolder(Path()), TaskEnv(config.env))
    data, learner = job.data, job.main.to(meta)
    learner.warmup_updates, optimizers = 0, learner.make_optimizers()
    casting = Casting.spread().beside([Member(1, 0.5, 0)], config.league, learner.spec.num_types)
    players = {**data.plan.teams[0].players, 1: NetworkPlayer(learner.frozen_actor(), greedy=True)}
    data.plan = replace(data.plan.with_team(0, players=players, casting=casting), networks=Networks(meta))
    monkeypatch.setattr(data, "_read_episodes", lambda: None)  # the one wait, which follows the update

    learner.before_update()
    steps = [learner.step(minibatch, optimizers) for _, minibatch in data.next_update()]
    finish_update(learner, data.rollouts[learner], has_plugin=False)

    assert len(steps) >= 2
    assert data.rollouts[learner].reward.is_meta


def test_an_optimiser_whose_state_is_cleared_in_place_is_recorded_again(tmp_path, monkeypatch):
    monkeypatch.setattr(
        Policy, "before_update", lambda self, share, optimizer: share > 0.25 and optimizer.state.clear()
    )
    overrides = *SHORT, "league=none", "max_updates=5"
    with fixed_shapes():
        eager = train(tmp_path / "eager", *overrides)
    with as_on_a_gpu():
        replayed = train(tmp_path / "replayed", *overrides)

    assert differences(weights_and_worlds(replayed), weights_and_worlds(eager)) == []


def test_inductors_code_learns_as_the_python_does(tmp_path, monkeypatch):
    monkeypatch.setattr(
        Capture, "run", lambda self, function, key=None: self.compile(function)
    )  # no trace sees into it
    overrides = *SHORT, "league=none", "evaluation.every_env_steps=6400", "max_updates=2"
    with fixed_shapes():
        eager = train(tmp_path / "eager", *overrides)
    with as_on_a_gpu(inductor=True):
        compiled = train(tmp_path / "compiled", *overrides)

    assert all(rows(compiled)[-1].get(f"fast_path/{part}", 1) for part in ("collect", "learning"))
    for key in ("loss/value", "loss/grad_norm"):
        assert [row[key] for row in rows(compiled)] == pytest.approx([row[key] for row in rows(eager)], rel=1e-3)
