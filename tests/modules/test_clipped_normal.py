"""The distribution of continuous heads: what is drawn, and the probability that acting and learning give it."""

import math
from statistics import NormalDist

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from hmp_pl.envs.legal import random_legal
from hmp_pl.envs.protocol import ActionHead, TeamSpec
from hmp_pl.tensors.clipped_normal import ClippedNormal, RangeTables, split
from tests.playing import choose

INF = math.inf
LARGEST = float(np.finfo(np.float32).max)


def spec_of(*heads):
    heads = (ActionHead.numbered(one) if isinstance(one, int) else ActionHead.continuous("x", *one) for one in heads)
    return TeamSpec((0,), ("agent",), 0, 0, 0, 1, 0, tuple(heads))


def chosen(spec, logits, draws, *, greedy=False, legal=True, **options):
    draws = np.array(draws, float)
    logits = np.tile(np.float32(logits), (len(draws), 1))
    legal = np.full(logits.shape, legal, bool)
    return choose(logits, legal, spec, greedy=np.full(len(draws), greedy), draws=draws, **options)


def test_a_bound_has_the_probability_of_its_tail_and_the_rest_a_density():
    normal = NormalDist(5, 2)  # from 2 to 6 the centre is 4, and the unit 2
    choice = chosen(spec_of((2, 6)), [0.5, 0], [[0.0], [0.01], [normal.cdf(3)], [0.9]])
    assert choice.actions[:, 0] == pytest.approx([2, 2, 3, 6])
    assert np.exp(choice.log_probs[:, 0]) == pytest.approx([*[normal.cdf(2)] * 2, normal.pdf(3), 1 - normal.cdf(6)])
    assert choice.sampled_from[0] == pytest.approx([5, 2])


@pytest.mark.parametrize(
    ("bounds", "greedy"),
    [
        ((-INF, INF), [-3, 0, 3]),
        ((-LARGEST, LARGEST), [-3, 0, 3]),
        ((5, INF), [5, 6, 9]),
        ((-INF, -5), [-9, -6, -5]),
        ((1e9, 1e9 + 1), [1e9, 1e9 + 0.5, 1e9 + 1]),
        ((7, 7), [7, 7, 7]),
    ],
)
def test_greedy_play_is_the_mean_within_the_bounds(bounds, greedy):
    assert [chosen(spec_of(bounds), [mean, 0], [[0.9]], greedy=True).actions.item() for mean in (-3, 0, 3)] == greedy


@pytest.mark.parametrize("bounds", [(-1, 3), (0, INF), (-INF, 2), (-INF, INF), (1e9, 1e9 + 1)])
def test_probability_ratios_carry_one_policy_over_to_another(bounds):
    """What PPO relies on. It fails if an action at a bound is given the normal's density."""
    spec, draws = spec_of(bounds), (np.arange(4000)[:, None] + 0.5) / 4000
    old, new = chosen(spec, [0.4, 0.2], draws), chosen(spec, [-0.3, -0.1], draws)
    other = ClippedNormal(torch.tensor([[-0.3, -0.1]]), torch.ones(1, 2, dtype=torch.bool), spec.ranges)
    ratios = np.exp(other.log_prob(torch.from_numpy(old.actions)).numpy() - old.log_probs)
    assert ratios.mean() == pytest.approx(1, abs=2e-3)
    centre = spec.ranges.centre
    assert (ratios * (old.actions - centre)).mean() == pytest.approx((new.actions - centre).mean(), abs=5e-3)


@pytest.mark.parametrize("bounds", [(-0.1, 0.3), (0.1, INF), (-INF, INF), (-LARGEST, LARGEST), (1e9, 1e9 + 1)])
def test_learning_in_single_precision_finds_the_probabilities_that_acting_found(bounds):
    spec, logits = spec_of(bounds), [0.4, 0.2]
    acted = chosen(spec, logits, (np.arange(200)[:, None] + 0.5) / 200)
    normal = ClippedNormal(
        torch.tensor([logits]), torch.ones(1, 2, dtype=torch.bool), RangeTables(spec.ranges, double=False)
    )
    found = normal.log_prob(*map(torch.from_numpy, split(acted.actions)))
    assert found.dtype == torch.float32
    assert_allclose(found, acted.log_probs, atol=1e-5)


@pytest.mark.parametrize("mean", [-3.0, 0.0, 0.9999, 1.0, 1.0001, 3.0])
def test_the_tail_and_its_gradient_stay_true_in_single_precision(mean):
    logits = torch.tensor([mean, -10.0], requires_grad=True)
    normal = ClippedNormal(logits, torch.ones(2, dtype=torch.bool), RangeTables(spec_of((-1, 1)).ranges, double=False))
    found = normal.log_prob(torch.ones(1)).sum()
    exact = torch.special.log_ndtr((logits[0].double() - 1) / logits[1].double().exp())
    assert_allclose(found.detach(), exact.detach(), rtol=1e-4)
    assert_allclose(*(torch.autograd.grad(one, logits)[0] for one in (found, exact)), rtol=1e-4)


def test_entropy_grows_with_the_spread_until_it_is_that_of_a_uniform_draw():
    ranges = spec_of((0, 4), (0, 4), (0, INF)).ranges
    normal = ClippedNormal(torch.tensor([0, -2.0, 0, 1, 0, 1]), torch.ones(6, dtype=torch.bool), ranges)
    exact = torch.distributions.Normal(0, torch.tensor([2 * math.exp(-2), math.e])).entropy()
    assert_allclose(normal.entropy(), [exact[0], math.log(4), exact[1]], rtol=1e-6)


@pytest.mark.parametrize("logits", [[0.3, 0], [1e4, -50], [-1e4, 500]])
def test_heads_without_a_choice_count_for_nothing_and_gradients_stay_finite(logits):
    ranges, logits = spec_of((3, 3), (1e20, 2e20), (-1, 1)).ranges, torch.tensor(logits * 3, dtype=torch.float32)
    normal = ClippedNormal(logits.requires_grad_(), torch.tensor([1, 1, 1, 0, 1, 1]).bool(), ranges)
    actions = normal.action().detach()
    assert actions[:2].tolist() == [3, 0]
    terms = normal.log_prob(actions) + normal.entropy()
    terms.sum().backward()
    assert not terms[:2].any()
    assert not logits.grad[:4].any()
    assert logits.grad.isfinite().all()


def test_discrete_heads_beside_continuous_ones_choose_as_they_do_alone():
    draws = np.random.default_rng(0).random((50, 3))
    mixed = chosen(spec_of(3, (0, 1), 2), [1, 2, 0, 0, 0, 1, -1], draws, legal=[1, 0, 1, 1, 1, 1, 1])
    alone = chosen(spec_of(3, 2), [1, 2, 0, 1, -1], draws[:, ::2], legal=[1, 0, 1, 1, 1])
    assert (mixed.actions.dtype, alone.actions.dtype) == (np.float64, np.int64)
    assert (mixed.actions[:, ::2] == alone.actions).all()
    assert mixed.log_probs[:, ::2] == pytest.approx(alone.log_probs, abs=1e-6)


def test_a_lapse_replaces_the_action_and_keeps_the_policys_own_probability():
    lapses = np.array([[0.9, 0.25], [-1, -1]])
    choice = chosen(spec_of(2, (-1, 1)), [0, 0, 0.5, 0], np.zeros((2, 2)), greedy=True, lapses=lapses)
    assert choice.actions.tolist() == [[1, -0.5], [0, 0.5]]
    assert np.exp(choice.log_probs[:, 1]) == pytest.approx([NormalDist().pdf(1), NormalDist().pdf(0)])


def test_random_actions_fill_any_range():
    spec = spec_of((2, 6), (5, INF), (-INF, -5), (-INF, INF))
    actions = random_legal(np.ones((1000, 8), bool), spec, np.arange(1000)[:, None].repeat(4, axis=1) / 1000)
    assert spec.ranges.hold(actions).all()
    assert np.quantile(actions[:, 0], [0.25, 0.75]) == pytest.approx([3, 5], abs=0.01)
    assert actions.mean(axis=0) == pytest.approx([4, 6, -6, 0], abs=0.05)


def test_a_policy_that_is_not_finite_shows_in_the_log_probability():
    assert np.isnan(chosen(spec_of((0, 1)), [0, np.inf], [[0.5]]).log_probs).all()
