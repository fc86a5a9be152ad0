import numpy as np
import pytest

from hmp_pl.league.ratings import fit_ratings, rate_players


def test_odds_of_ten_to_one_are_400_points():
    assert fit_ratings([[0, 100_000], [10_000, 0]]) == pytest.approx([200, -200], abs=0.01)


def test_strengths_are_recovered_from_their_expected_scores_whoever_met_how_often():
    ratings = np.array([-450.0, -50.0, 100.0, 400.0])
    games = 1e6 * np.array([[0, 1, 0, 0], [1, 0, 5, 2], [0, 5, 0, 1], [0, 2, 1, 0]])

    points = games / (1 + 10 ** ((ratings - ratings[:, None]) / 400))

    assert fit_ratings(points) == pytest.approx(ratings, abs=0.01)


def test_a_cycle_is_even():
    assert fit_ratings([[0, 9, 1], [1, 0, 9], [9, 1, 0]]) == pytest.approx([0, 0, 0], abs=1e-6)


def test_an_unbeaten_player_is_finite_and_an_unplayed_one_keeps_its_prior():
    few, many = (fit_ratings([[0, wins, 0], [0, 0, 0], [0, 0, 0]], [0, 0, 123]) for wins in (3, 10**6))

    assert 0 < few[0] < many[0] < 2000
    assert many[1:] == pytest.approx([-many[0], 123])


def test_a_prior_that_is_far_wrong_gives_way():
    assert fit_ratings([[0, 1e6], [1e6, 0]], [3000, -3000]) == pytest.approx([0, 0], abs=0.01)


def lead(win_rate):
    return 400 * np.log10(np.divide(win_rate, np.subtract(1, win_rate)))


def test_two_players_get_the_jeffreys_interval():
    """For 75 of 100, that runs from 0.659 to 0.827."""
    first, second = rate_players([(1, 0)], [[0] * 75 + [1] * 25], np.random.default_rng(0))

    assert 2 * first[0] == pytest.approx(lead(75.5 / 101), abs=0.5)
    assert 2 * first[1:] == pytest.approx(lead([0.659, 0.827]), abs=10)
    assert second == pytest.approx(-first[[0, 2, 1]])


def test_a_clean_sweep_is_not_certain():
    (rating, low, high), _ = rate_players([(0, 1)], [[1] * 10], np.random.default_rng(0))

    assert 0 < low < rating - 50 < high - 100


def test_luck_that_a_world_gives_to_one_side_cancels_out():
    team_0_wins = [1, 0] * 50
    (rating, low, high), _ = rate_players([(0, 1), (1, 0)], [team_0_wins] * 2, np.random.default_rng(0))

    assert rating == pytest.approx(0, abs=1e-6)
    assert high - low < 10  # it would be 48 for 200 independent episodes
