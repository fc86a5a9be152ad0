"""Rewards that plugins add."""

import contextlib

import numpy as np
import pytest
import torch

from hmp_pl.api import UserError, register_reward
from hmp_pl.datamodules.rollout.simulated import SimulatedWorlds
from hmp_pl.datamodules.rollout.worlds import RETURN, Moves
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.envs.uhmap.task import reward_terms, rewards
from tests.envs.uhmap.recordings import CASES, open_case, play
from tests.envs.uhmap.tasks import make_env, scripted, task_settings
from tests.envs.uhmap.unreal.servers import ThreadServer
from tests.helpers import differences, load, train

NOTHING = dict.fromkeys(("kill", "death", "win", "loss", "draw"), 0)
TALLIES = ("damage_dealt", "damage_taken", "healing_given", "healing_taken", "kills")
DUEL = {"teams": [["drone", "laser"], ["missile", "missile"]], "spawn": {"depth": 300, "line_size": 2}, "num_envs": 2}


@pytest.fixture(autouse=True)
def _terms(monkeypatch):
    monkeypatch.setattr(reward_terms, "_TERMS", {})
    register_reward("dealt", lambda step: step.damage_dealt)
    register_reward("hurt", lambda step: step.by_team(step.hp_change))


def facts_of(env, steps):
    seen = []
    register_reward("spy", lambda step: (seen.append(step.map(np.copy)), step.kills)[1])
    env = make_env(**env, reward={"terms": {"spy": 0}})
    for _ in range(steps):
        env.step(scripted(env, "seq_fire", "lined_attack"))
    return seen[1:]


def test_the_books_of_a_battle_balance():
    steps = facts_of({}, 60)

    for step in steps:
        assert step.by_team(step.died).tolist() == step.by_team(step.kills)[:, ::-1].tolist()
        assert step.hp_change == pytest.approx(step.healing_taken - step.damage_taken, abs=0.01)
        assert step.by_team(step.damage_dealt) == pytest.approx(step.by_team(step.damage_taken)[:, ::-1], abs=0.01)
        assert step.by_team(step.healing_given) == pytest.approx(step.by_team(step.healing_taken), abs=0.01)
    assert all(sum(getattr(step, name).sum() for step in steps) > 10 for name in TALLIES)
    assert not any(np.delete(step.healing_given, [0, 9, 10, 19], axis=1).any() for step in steps)


def test_keeping_tallies_does_not_change_the_game():
    case = CASES["varied units"]
    tallied = case._replace(changes=case.changes | {"reward": {"terms": {"dealt": 0}}})

    for one, other in zip(*(play(open_case(c, 2, 0), case.players, 60, 0) for c in (case, tallied)), strict=True):
        assert all(np.array_equal(one[name], other[name]) for name in one)


def test_terms_pay_single_agents_and_whole_teams_and_a_return_is_their_mean():
    reward = NOTHING | {"terms": {"dealt": 2, "hurt": 0.5}}
    env, worlds = (
        make_env(**DUEL, reward=reward, max_steps=4),
        SimulatedWorlds(make_env(**DUEL, reward=reward, max_steps=4)),
    )
    moves, total = [Moves(None, {"seq_fire": torch.ones(2, dtype=torch.bool)})] * 2, 0

    for _ in range(4):
        result, outcome = env.step(scripted(env, "seq_fire", "seq_fire")), worlds.step(moves)
        paid, step = np.concatenate([team.reward for team in result.teams], axis=1), env._sheets.step
        assert paid == pytest.approx(2 * step.damage_dealt + 0.5 * step.by_team(step.hp_change).repeat(2, axis=1))
        assert torch.cat([team.reward for team in outcome.teams], dim=1).tolist() == paid.tolist()
        total += paid

    assert (total[:, 0] != total[:, 1]).all()
    assert result.ended.returns == pytest.approx(total.reshape(2, 2, 2).mean(axis=2), abs=1e-4)
    assert outcome.results[..., RETURN].tolist() == result.ended.returns.tolist()


def test_tensors_are_paid_as_arrays_are():
    values = task_settings(reward={"terms": {"dealt": 2, "hurt": 0.5}}).reward
    step = facts_of(DUEL, 4)[-1]

    for array, tensor in zip(rewards.pay(step, values), rewards.pay(step.map(torch.from_numpy), values), strict=True):
        assert array.any()
        assert tensor.numpy() == pytest.approx(array)


def test_a_curriculum_changes_only_the_weights_that_it_names():
    task = task_settings(reward={"terms": {"dealt": 2, "hurt": 3}}, curriculum={"reward": {"terms": {"dealt": 5}}})

    assert (task.reward.terms, task.training_reward.terms) == ({"dealt": 2, "hurt": 3}, {"dealt": 5, "hurt": 3})


@pytest.mark.parametrize("algo", ["hete_league", "qmix"])
def test_a_term_is_learned_from(algo, tmp_path):
    def weights(weight):
        changes = f"algo={algo}", "max_updates=2", "env.spawn.depth=500", f"env.reward.terms.dealt={weight}"
        return load(train(tmp_path / str(weight), *changes))["state_dict"]

    assert differences(weights(0), weights(0.1))


@pytest.mark.parametrize(
    ("reward", "words"),
    [
        (
            lambda step: step.hp.sum(axis=1),
            r"'mine' should return .* \(4, 2\) .* \(4, 20\), got ndarray of shape \(4,\)",
        ),
        (lambda step: 1.0, "'mine' should return .* got float"),
        (lambda step: step.hp * np.nan, "'mine' returned nan"),
    ],
)
def test_a_wrong_answer_is_named(reward, words):
    register_reward("mine", reward)

    with pytest.raises(UserError, match=words):  # noqa: PT012
        env = make_env(reward={"terms": {"mine": 1}})
        env.step(scripted(env, "idle", "idle"))


def test_an_unknown_term_is_named():
    with pytest.raises(UserError, match=r"unknown reward 'delt'; did you mean 'dealt'.*HMP_PL_PLUGINS"):
        make_env(reward={"terms": {"delt": 1}})


def test_a_fact_that_no_server_reports_is_refused_before_one_starts():
    on_unreal = {"backend": "unreal", "num_envs": 1, "unreal": {"executable": "hmp-pl-server"}}

    with pytest.raises(UserError, match="'dealt' reads damage_dealt, which no Unreal server reports"):
        TaskEnv(task_settings(**on_unreal, reward={"terms": {"dealt": 1}}))


def test_a_server_pays_a_term_as_the_simulator_does():
    task = DUEL | {"teams": [["laser"], ["missile"]], "num_envs": 1, "reward": NOTHING | {"terms": {"hurt": 1}}}

    def paid(env):
        with contextlib.closing(env):
            return [env.step(scripted(env, "seq_fire", "seq_fire")).teams[0].reward.item(0) for _ in range(6)]

    with ThreadServer() as server:
        remote = paid(make_env(**task, backend="unreal", unreal={"address": server.address}))

    assert min(remote) < -10
    assert remote == pytest.approx(paid(make_env(**task)), abs=0.01)
