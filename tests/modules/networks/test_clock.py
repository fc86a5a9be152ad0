from dataclasses import replace

import torch

from hmp_pl.modules.networks.relative.clock import ClockedActor
from hmp_pl.modules.networks.relative.kernels import Kernels
from tests.helpers import differences, load, resume, rows, train, training_state
from tests.modules.networks.test_networks import mid_battle

CLOCK = "model.clock=true"


def test_the_network_reads_the_steps_so_far_and_the_enemies_of_each_type_that_it_may_attack():
    policy, observation, context, spec = mid_battle(CLOCK)
    legal, given = observation.legal.clone(), []
    legal[0, 1, -10:] = torch.tensor([1, 0, 1, 1, 1, 0, 1, 0, 0, 1])  # drone, missile, laser, missile, ..., drone
    seen = replace(observation, legal=legal, memory=torch.full_like(observation.memory, 32 / 64))
    policy.actor.network.register_forward_pre_hook(lambda _, inputs: given.append(inputs[0].own))

    _, memory = policy.actor.step(seen, context, seen.alive)

    assert torch.equal(given[0][..., : spec.num_own_features], seen.own)
    assert given[0][0, 1, spec.num_own_features :].tolist() == [0.5, 2 / 4, 1 / 4, 3 / 4]
    assert memory.unique().tolist() == [33 / 64]


def test_the_clock_counts_an_episodes_steps(tmp_path):
    folder = train(tmp_path, CLOCK, "env.max_steps=6", "max_updates=1")

    assert load(folder)["RolloutDataModule"]["match"]["memory"][0].unique().tolist() == [(16 % 6) / 64]


def test_a_league_plays_the_same_with_packed_weights_and_after_a_resume(tmp_path, monkeypatch):
    given = (CLOCK, "opponent=league", "opponent.snapshot_every_env_steps=128", "algo.average_share=0.5")
    packed = train(tmp_path / "packed", *given, "max_updates=2")
    resume(packed, max_updates=4)
    monkeypatch.delattr(ClockedActor, "packed_actor")
    monkeypatch.delattr(Kernels, "pack")

    called = train(tmp_path / "called", *given, "max_updates=4")

    assert differences(training_state(packed), training_state(called)) == []
    assert [rows(one)[-1]["fast_path/network"] for one in (packed, called)] == [1, 1]
