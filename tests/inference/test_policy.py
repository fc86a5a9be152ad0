import csv
import re
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from hmp_pl.api import TeamActions, UserError, evaluate, evaluation_seed, load_policy, make_env
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan
from hmp_pl.datamodules.rollout.worlds import HostWorlds
from tests.helpers import ROOT
from tests.inference.players import BATTLE, CONNECT_FOUR, REALM, RELEASED, shaken

RECURRENT = ("model=recurrent", "model.width=16")


def first_observation(policy, num_envs=3):
    with closing(policy.make_env(num_envs)) as env:
        env.reset(0)
        return env.observe(policy.side).map(np.copy)


def test_the_documented_loop_scores_what_eval_does():
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/policies.md").read_text("utf-8"), re.DOTALL)[1], names)
    assert names["win_rate"] == evaluate("pretrained", episodes=16)["win_rate"] > 0.5


@pytest.mark.parametrize(
    ("player", "side", "sample"),
    [("pretrained", 1, True), ("league@1", None, False), ("learners", 1, False), ("simple_spread", None, True)],
)
def test_a_loop_plays_the_very_episodes_of_eval(tmp_path, player, side, sample):
    player = player if player == "pretrained" else RELEASED / player
    document = evaluate(player, side=side, episodes=6, seed=3, sample=sample, csv_file=tmp_path / "rows.csv")
    rows = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())

    policy, played = load_policy(player, side=side, seed=3), {}
    with closing(policy.make_env(6)) as env:
        env.reset(evaluation_seed(3))
        teams = [TeamActions(scripted={document["opponent"]: np.ones(6, bool)})] * len(env.spec.teams)
        while len(played) < 6:
            teams[policy.side] = TeamActions(policy.act(env.observe(policy.side), sample=sample))
            ended = env.step(teams).ended
            for world, total, length in zip(ended.worlds, ended.returns[:, policy.side], ended.length, strict=True):
                played.setdefault(world, (round(float(total), 6), length))
    assert played == {int(row["episode"]): (float(row["return"]), int(row["length"])) for row in rows}


@pytest.mark.parametrize("sample", [False, True], ids=["greedy", "sampled"])
@pytest.mark.parametrize(
    "overrides",
    [
        (*BATTLE, "model=published"),
        (*BATTLE, "model=division_tree"),
        (*BATTLE, "model=concentration"),
        (*BATTLE, *RECURRENT),
        (*CONNECT_FOUR, *RECURRENT),
        (*REALM, *RECURRENT),
    ],
    ids=" ".join,
)
def test_it_chooses_as_a_match_does_through_deaths_births_turns_and_restarts(tmp_path, overrides, sample):
    policies = [load_policy(shaken(tmp_path, *overrides), side=side, seed=5) for side in (0, 1)]
    with closing(policies[0].make_env(3)) as env:
        plan = Plan.of([NetworkPlayer(policy.actor, greedy=not sample) for policy in policies])
        results, step = [], env.step
        env.step = lambda actions: results.append(step(actions)) or results[-1]
        match, lives_ended = Match(HostWorlds(env)).start(evaluation_seed(5), plan), 0
        for _ in range(45):
            decisions = match.decide()
            for policy, decision in zip(policies, decisions, strict=True):
                observation = env.observe(policy.side)
                probabilities, actions = policy.probabilities(observation), policy.act(observation, sample=sample)
                np.testing.assert_array_equal(actions, decision.moves.actions)
                acting, first_head = observation.to_act, probabilities[..., : policy.spec.head_sizes[0]]
                np.testing.assert_allclose(probabilities.sum(axis=2), acting * len(policy.spec.heads), atol=1e-6)
                assert not probabilities[~observation.legal].any()
                assert sample or (first_head.argmax(axis=2) == actions[..., 0]).all()
            match.step(decisions)
            result = results[-1]
            lives_ended += result.teams[0].terminated.sum()
            for policy in policies:
                policy.follow(result)
    assert lives_ended


@pytest.mark.parametrize("worlds", [[1], 1, np.array([False, True, False])], ids=["list", "number", "mask"])
def test_reset_clears_only_the_worlds_that_it_is_given(tmp_path, worlds):
    policy = load_policy(shaken(tmp_path, *BATTLE, *RECURRENT))
    observation = first_observation(policy)
    fresh = policy.probabilities(observation)
    policy.act(observation)
    policy.reset([])
    policy.reset(worlds)
    assert (policy.probabilities(observation) == fresh).all(axis=(1, 2)).tolist() == [False, True, False]
    with pytest.raises(UserError, match="from 0 to 2"):
        policy.reset([3])
    with pytest.raises(UserError, match="remembers 3 worlds, and the observation has 2"):
        policy.act(first_observation(policy, 2))
    policy.reset()
    np.testing.assert_array_equal(policy.probabilities(observation), fresh)


def test_the_dead_forget_and_a_realm_loop_without_follow_is_warned(tmp_path):
    policy = load_policy(shaken(tmp_path, *REALM, *RECURRENT))
    observation = first_observation(policy)
    assert observation.alive.any()
    fresh = policy.probabilities(observation)
    policy.act(observation)
    with pytest.warns(UserWarning, match="policy.follow"):
        assert not policy.act(replace(observation, alive=np.zeros_like(observation.alive))).any()
    np.testing.assert_array_equal(policy.probabilities(observation), fresh)


def test_draws_depend_on_the_seed_and_go_on_after_a_reset():
    first, same, other = (load_policy(RELEASED / "league", seed=seed) for seed in (1, 1, 2))
    observation = first_observation(first)
    drawn = first.act(observation, sample=True)
    assert (drawn == same.act(observation, sample=True)).all()
    assert (drawn != other.act(observation, sample=True)).any()
    first.reset()
    assert (drawn != first.act(observation, sample=True)).any()


def test_an_observation_that_does_not_fit_is_told_apart():
    policy = load_policy("pretrained")
    own = first_observation(policy)
    with closing(make_env(["env=uhmap_huge", "env.num_envs=2"])) as env:
        env.reset(0)
        agents = f"{env.spec.teams[0].num_agents} agents instead of {policy.spec.num_agents}"
        mistakes = {
            f"team 0 of uhmap_adversial.*{agents}": env.observe(0),
            "not a ndarray": own.own,
            r"instead of \[worlds, agents\]": own.map(lambda block: block[0]),
            "it has a grid": replace(own, grid=np.zeros((3, 1, 1, 1, 1))),
            "different numbers of worlds": replace(own, entities=own.entities[:1]),
            "names row 999": replace(own, views=np.full_like(own.views, 999)),
            "no action in head 0": replace(own, legal=np.zeros_like(own.legal)),
        }
        for message, observation in mistakes.items():
            with pytest.raises(UserError, match=message):
                policy.act(observation)
    doubles = replace(own, entities=own.entities.astype(float), views=own.views.astype(int))
    np.testing.assert_array_equal(policy.probabilities(doubles), policy.probabilities(own))


def test_scripts_and_missing_sides_are_refused():
    with pytest.raises(UserError, match="'lined_attack' is a script"):
        load_policy("lined_attack")
    with pytest.raises(UserError, match="side 2 is not a team"):
        load_policy("pretrained", side=2)


def test_anothers_environment_must_be_allowed(tmp_path):
    content = torch.load(RELEASED / "simple_spread/checkpoints/best.ckpt", weights_only=True)
    content["hmp_pl"]["config"]["env"]["kwargs"] = {"max_cycles": 7}
    torch.save(content, path := tmp_path / "theirs.ckpt")
    with pytest.raises(UserError, match="max_cycles=7") as refusal:
        load_policy(path)
    policy = load_policy(path, allow=refusal.value.settings)
    assert policy.act(first_observation(policy)).shape == (3, 3, 1)
