"""Returns, loss, resonance, league, context and normaliser against the original code."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from hmp_pl.datamodules.rollout.lineups import Lineup
from hmp_pl.league.members import League
from hmp_pl.league.settings import LeagueSettings
from hmp_pl.modules.algorithms.ppo import losses
from hmp_pl.modules.algorithms.ppo.advantages import discounts, generalised_advantages
from hmp_pl.modules.algorithms.ppo.resonance import scheduled_resonance
from hmp_pl.modules.algorithms.ppo.settings import ResonanceSettings
from hmp_pl.modules.networks.common.normaliser import Normaliser
from hmp_pl.tensors.records import Resonance
from tests.playing import choose, make_context
from tests.reference.vectors import load_arrays, load_json

CLOSE = {"rtol": 1e-5, "atol": 1e-5}
RETURNS = load_arrays("returns.npz")
EPISODES = sorted(name.removesuffix("_dead") for name in RETURNS if name.endswith("_dead"))


def episode_returns(reward, value, dead, *, gamma, forward_gamma, gae_lambda):
    reward, value, alive = torch.tensor(reward).double(), torch.tensor(value).double(), torch.tensor(~dead)
    last = torch.zeros_like(alive)
    last[-1] = True
    advantages = generalised_advantages(
        reward=reward,
        value=value,
        next_value=value.roll(-1, 0),
        discount=discounts(alive.roll(-1, 0), gamma=gamma, forward_gamma=forward_gamma),
        terminated=last,
        truncated=torch.zeros_like(last),
        gae_lambda=gae_lambda,
    )
    return (advantages + value).numpy()


@pytest.mark.parametrize("episode", EPISODES)
@pytest.mark.parametrize("mode", ["key_object", "plain", "discounted"])
def test_returns(episode, mode):
    dead, value = RETURNS[f"{episode}_dead"], RETURNS[f"{episode}_value"]
    reward = np.broadcast_to(RETURNS[f"{episode}_team_reward"][:, None], dead.shape)
    if mode != "key_object":
        # What upstream moves to an agent's last living step is our return with no discount left for the living.
        factor = 1.0 if mode == "plain" else float(RETURNS["forward_gamma"])
        reward = episode_returns(reward, 0 * value, dead, gamma=0.0, forward_gamma=factor, gae_lambda=1.0)
        reward[1:][dead[1:]] = 0
    assert_allclose(reward, RETURNS[f"{episode}_{mode}_reward"], **CLOSE)

    settings = {"gamma": float(RETURNS["gamma"]), "gae_lambda": float(RETURNS["gae_lambda"])}
    returns = episode_returns(reward, value, dead, forward_gamma=None, **settings)
    assert_allclose(returns, RETURNS[f"{episode}_{mode}_return"], **CLOSE)


@pytest.mark.parametrize("prefix", ["all_branches_", "clip_0p1_", "near_policy_"])
def test_dual_clip_loss(prefix):
    arrays = load_arrays("dual_clip.npz")
    case = {name.removeprefix(prefix): torch.tensor(array) for name, array in arrays.items() if name.startswith(prefix)}
    new_log_prob = case["new_log_prob"].requires_grad_()

    policy, valid_fraction = losses.dual_clip_loss(
        new_log_prob - case["old_log_prob"], case["advantage"], clip=float(case["clip"]), dual_clip=5.0
    )
    value = losses.value_loss(case["value"], case["returns"])
    total = losses.total_loss(policy, case["entropy"].mean(), value, entropy_weight=0.05, value_weight=1.0)
    policy.backward()

    assert_allclose(policy.item(), case["policy_loss"], **CLOSE)
    assert_allclose(new_log_prob.grad, case["policy_loss_grad"], **CLOSE)
    assert_allclose(valid_fraction, case["valid_fraction"], **CLOSE)
    assert_allclose(value, case["value_loss"], **CLOSE)
    assert_allclose(total.item(), case["total_loss"] / 2, **CLOSE)  # the vector is from before upstream halves it


def choice(probs, resonance, *, resonant):
    draws, greedy = np.random.default_rng(0).random((len(probs), 1)), np.full(len(probs), resonant)
    logits = np.log(probs + (probs == 0))
    return choose(logits, probs > 0, probs.shape[1:], greedy=greedy, draws=draws, resonance=resonance)


def test_resonance_probabilities():
    arrays = load_arrays("resonance.npz")
    for eta, min_prob, expected in zip(arrays["yita"], arrays["min_prob"], arrays["adjusted"], strict=True):
        assert_allclose(
            choice(arrays["probs"], Resonance(eta, min_prob), resonant=False).sampled_from, expected, **CLOSE
        )


def test_resonant_action():
    arrays = load_arrays("resonance.npz")
    actions = choice(arrays["probs"], Resonance(0.5, 0.05), resonant=True).actions
    assert actions[:, 0].tolist() == arrays["resonant_action"].tolist()


@pytest.mark.parametrize(("schedule", "name"), [("cos", "cos"), ("sin", "sin"), ("ramp", "slow_inc")])
def test_resonance_schedules(schedule, name):
    arrays, per_update = load_arrays("resonance.npz"), 10**6
    for row, (start, max_eta, increment, cycle) in enumerate(arrays["schedule_settings"].tolist()):
        settings = ResonanceSettings(
            enabled=True,
            schedule=schedule,
            max_eta=max_eta,
            min_prob=0.05,
            start_env_steps=round(start * per_update),
            cycle_env_steps=round((max_eta / increment if schedule == "ramp" else cycle) * per_update),
        )
        expected = arrays[f"schedule_{name}"][row]
        states = [scheduled_resonance(settings, update * per_update, per_update) for update in range(len(expected))]
        assert [state is not None for state in states] == arrays["schedule_active"][row].tolist()
        assert_allclose([state.eta if state else 0 for state in states], expected, **CLOSE)


def test_league_admission_and_eviction():
    reference = load_json("league.json")
    for sequence in reference["sequences"]:
        settings = LeagueSettings(
            capacity=reference["capacity"],
            exclude_zero=sequence["exclude_zero"],
            keep_best=False,
            frontier_types=1,
            frontier_prob=0,
            newest=1,
        )
        league = League(settings)
        for score, expected in zip(sequence["registered"], sequence["after"], strict=True):
            league.register(score, env_steps=0)
            assert [member.score for member in league.members] == expected["win_rates"], sequence["name"]
            assert [member.id for member in league.members] == expected["ids"], sequence["name"]


def test_teammate_context():
    arrays = load_arrays("teammate_features.npz")
    types = arrays["agent_type"].tolist()
    lineup = Lineup(
        torch.tensor(arrays["type_group"]), torch.tensor(arrays["slot_features"][arrays["type_group"]]), None
    )

    context = make_context(lineup.skill, types)
    assert_allclose(context.table[context.index], arrays["critic_feature"], **CLOSE)

    policy_id = arrays["type_group"][:, types]
    for policy in np.unique(policy_id):
        context, own = make_context(lineup.skill_seen_by(policy), types), policy_id == policy
        assert_allclose(context.table[context.index][own], arrays["actor_feature"][own], **CLOSE)


@pytest.mark.parametrize("prefix", ["early_", "late_"])
def test_normaliser(prefix):
    arrays = load_arrays("normaliser.npz")
    normaliser = Normaliser(arrays[f"{prefix}input"].shape[-1])

    def feed(batch):
        rows = torch.tensor(batch).flatten(0, -2)
        normaliser.update(rows, (~rows.isnan().any(dim=1)).long())

    for update in range(999 if prefix == "late_" else 0):
        feed(arrays["late_warmup"][update % len(arrays["late_warmup"])])
    for call, (batch, frozen) in enumerate(zip(arrays[f"{prefix}input"], arrays[f"{prefix}freeze"], strict=True)):
        if not frozen:
            feed(batch)
        found = {
            "output": normaliser(torch.tensor(batch)),
            "mean": normaliser.mean,
            "var": normaliser.variance,
            "var_fix": normaliser.guarded_variance(),
            "min": normaliser.lowest,
            "max": normaliser.highest,
            "n_sample": normaliser.count,
            "one_hot_filter": normaliser.is_flag,
        }
        for name, values in found.items():
            assert_allclose(
                values.double(), arrays[prefix + name][call], rtol=1e-4, atol=1e-4, err_msg=f"{name} {call}"
            )
