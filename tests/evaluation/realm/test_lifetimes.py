import pytest

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import Plan, ScriptPlayer
from hmp_pl.evaluation.realm.lifetimes import take_census
from tests.envs.realm.staging import realm

BARREN = {"terrain__water": 0, "terrain__low_forest": 0, "terrain__high_forest": 0, "terrain__size": 6}


def plan(env, *scripts):
    return Plan.of(map(ScriptPlayer, scripts))


@pytest.mark.parametrize(("max_age", "lifetime", "outlasted"), [(100, 36, 0), (36, 36, 0), (35, 35, 1), (9, 9, 1)])
def test_lives_are_followed_past_the_last_birth_to_death_or_the_greatest_age(max_age, lifetime, outlasted):
    env = realm(cap=6, populations=2, census__birth_ticks=38, census__max_age=max_age, **BARREN)
    taken = take_census(Match.on(env), plan(env, "idle", "idle"), env.settings.census, seed=0, worlds=1)
    # Six are born at ticks 0 to 5, and two more into the places that fall free at 36 and 37.
    assert (taken.lives.tolist(), taken.length.tolist()) == ([[4, 4]], [37 + lifetime])
    assert (taken.mean([0, 1]).value, taken.outlasted_share([0, 1])) == (lifetime, outlasted)
    assert taken.mean([0]).interval is None


def test_a_census_does_not_depend_on_how_many_realms_are_played_at_once():
    sizes = {"cap": 8, "populations": 2, "terrain__size": 10, "census__birth_ticks": 10, "census__max_age": 40}
    envs = [realm(num_envs=count, **sizes) for count in (2, 3)]
    first, second = (
        take_census(Match.on(env), plan(env, "random", "hunter"), env.settings.census, seed=3, worlds=3) for env in envs
    )
    assert [column.tolist() for column in vars(first).values()] == [column.tolist() for column in vars(second).values()]
