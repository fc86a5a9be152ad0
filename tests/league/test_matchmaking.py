import numpy as np
import pytest
from scipy.optimize import linprog

from hmp_pl.api import register_matchmaker
from hmp_pl.errors import RunFailure, UserError
from hmp_pl.league import matchmaking
from hmp_pl.league.pool import CURRENT, Pool
from tests.helpers import tiny_config


def league(**changes):
    values = {"self_prob": 0.0, "latest_opponent_prob": 0.0} | changes
    return Pool(tiny_config("opponent=league").opponent.model_copy(update=values))


def play(pool, opponent, wins, losses, learner="main"):
    for points in np.random.default_rng(0).permutation([1.0] * wins + [0.0] * losses):
        pool.record(opponent, points, learner)


@pytest.mark.parametrize("size", [2, 5, 20])
def test_no_row_beats_the_nash_mixture(size):
    for seed in range(5):
        half = np.triu(np.random.default_rng(seed).uniform(-0.5, 0.5, (size, size)), 1)
        gains = half - half.T
        mixture = matchmaking.nash_mixture(gains + 0.5)
        exact = linprog(np.zeros(size), A_ub=gains, b_ub=np.zeros(size), A_eq=np.ones((1, size)), b_eq=[1]).x
        assert (gains @ mixture).max() < 1e-3
        assert mixture == pytest.approx(exact, abs=0.05)


def test_nash_matchmaking_plays_a_cycle_and_skips_what_it_dominates():
    pool = league(matchmaking="nash")
    weak, rock = pool.add_player("weak"), pool.add_player("rock")
    weak.points[rock.id], rock.points[weak.id] = 0, 1000
    for beaten, lost_to in ((rock, None), (None, rock)):
        play(pool, weak.id, 1000, 0)
        play(pool, (beaten or pool.snapshots()[-1]).id, 1000, 0)
        if lost_to:
            play(pool, lost_to.id, 0, 1000)
        pool.add_snapshot(0)
    assert list(pool.chances().values()) == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3], abs=0.01)


def test_each_role_meets_its_own_opponents():
    pool = league(self_prob=0.4, matchmaking="uniform")
    script, own = pool.add_player("idle"), pool.add_snapshot(0)
    exploiter = pool.add_snapshot(10, "main_exploiter")

    assert pool.chances() == pytest.approx({script.id: 0.2, own.id: 0.2, exploiter.id: 0.2, CURRENT: 0.4})
    assert pool.chances("league_exploiter") == pytest.approx(dict.fromkeys(pool.entries, 1 / 3))
    assert pool.chances("main_exploiter") == {own.id: 0, CURRENT: 1}
    play(pool, CURRENT, 5, 95, "main_exploiter")
    assert pool.chances("main_exploiter") == {own.id: 0.5, CURRENT: 0.5}, "it also gets games that it can win"
    pool.forget("main_exploiter")
    assert pool.chances("main_exploiter")[CURRENT] == 1


def test_learners_share_the_payoff_table_but_not_their_results_or_their_room():
    pool = league(capacity=1)
    first = pool.add_snapshot(0)
    play(pool, first.id, 30, 10, "league_exploiter")
    play(pool, first.id, 1, 3)

    theirs = pool.add_snapshot(5, "league_exploiter")

    assert pool.payoff().tolist() == [[0, 10], [30, 0]]
    assert first.win_rate_of() < 0.5 < first.win_rate_of("league_exploiter")
    assert (pool.snapshots(), pool.snapshots("league_exploiter")) == ([first], [theirs])
    assert pool.standings()["payoff"] == [[None, 0.25], [0.75, None]]
    assert pool.standings()["games"] == [[0, 40], [40, 0]]


def test_a_matchmaker_of_ones_own_is_used_and_checked(monkeypatch):
    monkeypatch.setattr(matchmaking, "_MATCHMAKERS", dict(matchmaking._MATCHMAKERS))
    register_matchmaker("by_length", lambda standings: list(map(len, standings.names)))
    register_matchmaker("broken", lambda standings: [1, -1])
    pools = league(matchmaking="by_length"), league(matchmaking="broken")
    for pool in pools:
        pool.add_player("a"), pool.add_player("abc")

    assert pools[0].chances() == {1: 0.25, 2: 0.75}
    with pytest.raises(RunFailure, match="'broken' should return 2 weights"):
        pools[1].chances()
    with pytest.raises(UserError, match="built-in"):
        register_matchmaker("nash", len)


def test_a_main_exploiters_snapshot_keeps_its_games_against_the_learner_and_moves_no_rating():
    pool = league()
    pool.add_snapshot(0)
    play(pool, CURRENT, 30, 10, "main_exploiter")
    play(pool, CURRENT, 2, 2)
    resumed = league()
    resumed.load_state_dict(pool.state_dict())

    for learner in ("main_exploiter", "main", "main_exploiter"):
        resumed.add_snapshot(5, learner)

    entries = resumed.standings()["entries"]
    found = [(one["points_against_learner"], one["games_against_learner"], one["rating"]) for one in entries]
    assert found == [(0, 0, 0), (30, 40, 0), (0, 0, 0), (0, 0, 0)]
