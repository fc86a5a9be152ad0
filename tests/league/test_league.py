from dataclasses import astuple

import numpy as np
import pytest

from hmp_pl.league.lineups import FRONTIER, Casting
from hmp_pl.league.members import League, Member
from hmp_pl.league.settings import LeagueSettings
from tests.playing import drawn_lineups, make_context


def settings(**changes):
    usual = {"capacity": 3, "frontier_types": 1, "frontier_prob": 0.25, "newest": 2}
    return LeagueSettings(**usual | {"exclude_zero": True, "keep_best": True} | changes)


def scores_after(scores, **changes):
    league = League(settings(**changes))
    for score in scores:
        league.register(score, env_steps=0)
    return [member.score for member in league.members]


def test_the_best_member_replaces_its_close_neighbour():
    assert scores_after([0.1, 0.5, 0.9, 0.91]) == [0.1, 0.5, 0.91]
    assert scores_after([0.1, 0.5, 0.9, 0.91], keep_best=False) == [0.1, 0.5, 0.9]


@pytest.mark.parametrize("capacity", [1, 2, 5])
def test_the_best_is_never_evicted(capacity):
    for scores in np.random.default_rng(0).random((50, 30)).cumsum(axis=1).tolist():
        kept = scores_after(scores, capacity=capacity)
        assert (len(kept), kept[-1]) == (capacity, scores[-1])


def test_a_league_without_capacity_stays_empty():
    assert scores_after([0.1, 0.5], capacity=0) == []


@pytest.mark.parametrize("num_types", [1, 2, 5])
def test_lineups_follow_their_probabilities(num_types):
    members = [Member(2, 0.25, 0), Member(5, 0.5, 0), Member(9, 0.75, 0)]

    policies, skills = drawn_lineups(Casting.spread().beside(members, settings(), num_types), num_types)

    assert (policies == FRONTIER).any(axis=1).all()
    frozen = (1 - 1 / num_types) * 0.75
    for policy, share, skill in [(FRONTIER, 1 - frozen, 1), (2, 0, 0.25), (5, frozen / 2, 0.5), (9, frozen / 2, 0.75)]:
        assert (policies == policy).mean(axis=0) == pytest.approx([share] * num_types, abs=0.015)
        assert (skills[policies == policy] == skill).all()


def test_each_distinct_context_is_stored_once():
    skill = np.array([[1, 0.5], [1, 1], [1, 0.5]], np.float32)

    table, index = astuple(make_context(skill, [0, 1, 1]))

    assert len(table) == 4
    assert table[index[2]].tolist() == [[1, 0.5, 1, 0], [1, 0.5, 0, 1], [1, 0.5, 0, 1]]
