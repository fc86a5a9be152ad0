import numpy as np
import pytest

from hmp_pl.league.lineups import Casting
from hmp_pl.league.members import Member
from hmp_pl.league.pool import Pool
from tests.helpers import tiny_config
from tests.league.test_league import settings
from tests.playing import drawn_lineups


def make_pool(**changes):
    return Pool(tiny_config("opponent=self_play").opponent.model_copy(update={"self_prob": 0.0} | changes))


def pool_with_win_rates(rates, **changes):
    pool = make_pool(**changes)
    for env_steps, rate in enumerate(rates):
        pool.add_snapshot(env_steps).recent["main"] = [100 * rate - 0.5, 99]
    return pool


@pytest.mark.parametrize(
    ("matchmaking", "latest", "expected"),
    [
        ("latest", 0.0, [0, 0, 1]),
        ("uniform", 0.0, [1 / 3] * 3),
        ("uniform", 0.4, [0.2, 0.2, 0.6]),
        ("prioritised", 0.0, np.array([0.01, 0.64, 0.25]) / 0.9),
        ("even", 0.0, [0.18, 0.32, 0.5]),
    ],
)
def test_matchmaking_follows_its_weights(matchmaking, latest, expected):
    pool = pool_with_win_rates([0.9, 0.2, 0.5], matchmaking=matchmaking, latest_opponent_prob=latest)
    drawn = []
    for seed in range(500):
        pool.draw(seed, num_worlds=8)
        drawn += pool.playing["main"]

    assert list(pool.chances().values()) == pytest.approx(expected)
    assert np.bincount(drawn, minlength=4)[1:] / len(drawn) == pytest.approx(expected, abs=0.02)


def test_the_worlds_are_shared_out_evenly():
    policies, _ = drawn_lineups(Casting.spread([4, 7, 7, 9]), 2, count=12)
    assert policies.tolist() == [[4, 4], [7, 7], [7, 7], [9, 9]] * 3


@pytest.mark.parametrize("num_worlds", [1, 6])
def test_no_entry_is_favoured_where_the_worlds_do_not_share_out_evenly(num_worlds):
    pool, played = pool_with_win_rates([0.5] * 4, latest_opponent_prob=0.0), []
    for seed in range(400):
        pool.draw(seed, num_worlds)
        played += np.resize(pool.playing["main"], num_worlds).tolist()
    assert np.bincount(played)[1:] / len(played) == pytest.approx([0.25] * 4, abs=0.05)


def test_a_full_pool_keeps_its_players_and_spans_the_run():
    pool = make_pool(capacity=5)
    pool.add_player("idle")
    for env_steps in range(101):
        for entry in list(pool.entries):
            pool.record(entry, 1.0)
        pool.add_snapshot(env_steps)

    times = [entry.env_steps for entry in pool.snapshots()]
    assert (pool.entries[1].name, len(times), times[0], times[-1]) == ("idle", 5, 0, 100)
    assert np.diff(times).max() <= 50
    assert all(set(entry.points) <= set(pool.entries) for entry in pool.entries.values())
    pool.record(min(set(range(1, 100)) - set(pool.entries)), 1.0)  # an evicted entry may still finish a game


def test_a_pool_of_one_holds_the_latest():
    assert [entry.env_steps for entry in pool_with_win_rates([0.5] * 4, capacity=1).snapshots()] == [3]


@pytest.mark.parametrize("capacity", [1, 16])
def test_ratings_add_up_over_a_line_of_ever_better_snapshots(capacity):
    pool = make_pool(capacity=capacity)
    for env_steps in range(5):
        newest = pool.add_snapshot(env_steps)
        for points in [1.0] * 300 + [0.0] * 100:
            pool.record(newest.id, points)
    assert newest.rating == pytest.approx(4 * 400 * np.log10(3), abs=5)


def test_the_learners_games_become_the_next_snapshots_row():
    pool = make_pool()
    first = pool.add_snapshot(0)
    for points in [1.0] * 700 + [0.5] * 100 + [0.0] * 200:
        pool.record(first.id, points)
    pool.record(first.id, 1.0, rated=False)

    second, third = pool.add_snapshot(10), pool.add_snapshot(20)

    assert pool.payoff().tolist() == [[0, 250, 0], [750, 0, 0], [0, 0, 0]]
    assert first.rating == pytest.approx(0, abs=0.1)
    assert second.rating == pytest.approx(400 * np.log10(3), abs=0.2)
    assert third.rating == pytest.approx(second.rating, abs=0.2), "with no games it keeps its parent's rating"
    assert first.win_rate_of() < 0.2, "recent games count most"


@pytest.mark.parametrize("fair_handicap", [0.2, 0.7])
def test_an_adapting_entry_finds_the_handicap_that_evens_the_game(fair_handicap):
    pool, rng = make_pool(adapt_rate=0.002), np.random.default_rng(0)
    entry = pool.add_player("strong")
    for _ in range(5000):
        pool.record(entry.id, float(rng.random() < 0.5 + 2 * (entry.handicap - fair_handicap)))
    assert entry.handicap == pytest.approx(fair_handicap, abs=0.05)


def test_scores_that_are_not_rates_give_skills_by_place():
    members = [Member(1, -80.0, 0), Member(2, -30.0, 0), Member(3, 250.0, 0)]
    policies, skills = drawn_lineups(Casting.spread().beside(members, settings(), 2, scores_are_rates=False), 2)
    assert set(zip(policies.flat, skills.flat, strict=True)) == {(0, 1), (2, 0.5), (3, 0.75)}


@pytest.mark.parametrize("points", [0.0, 1.0])
def test_a_stray_game_against_the_first_entry_does_not_move_the_rest(points):
    """Once the snapshots that met it are evicted, one game is all that ties it to the others."""
    pool = make_pool(capacity=8)
    pool.add_snapshot(0)
    pool.add_snapshot(1).rating = 600.0
    for step in range(2, 6):
        for _ in range(50):
            pool.record(pool.snapshots()[-1].id, 0.5)
        pool.add_snapshot(step)
    for _ in range(50):
        pool.record(pool.snapshots()[-1].id, 0.5)
    pool.record(pool.snapshots()[0].id, points)

    assert pool.add_snapshot(6).rating == pytest.approx(600, abs=15)
