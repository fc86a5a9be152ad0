"""Units that belong to no team."""

import numpy as np
import pytest

from tests.envs.uhmap.tasks import everyone, make_env

GUN = {"class_name": "RLA_CAR_Laser", "speed": 0, "dodge": 0, "damage": 100, "initial_order": "Idle;StaticAlert"}


def field(neutral, *, hostile, **changes):
    """One gun of each team, out of each other's range. Two neutral units stand within that of team 0's."""
    places = {"a": [[-500, 0, 190]], "b": [[5000, 0, 190]], "other": [[0, 0, 190], [0, 400, 190]]}
    return make_env(
        "uhmap_adversial",
        units={"a": GUN, "b": GUN, "other": GUN | neutral},
        teams=[["a"], ["b"]],
        neutrals={"other": {"count": 2, "hostile": hostile}},
        spawn={"places": {name: {"kind": "points", "points": points} for name, points in places.items()}},
        **{"num_envs": 1, "max_steps": 20} | changes,
    )


def play_out(env, action=0):
    """The results, the rewards [step, team], and who lived before the last step."""
    rewards = []
    while True:
        alive = env.engine.state.alive[0].tolist()
        result = env.step([everyone(env, action), everyone(env, 0, 1)])
        rewards.append([team.reward[0, 0] for team in result.teams])
        if len(result.ended.worlds):
            return result.ended, np.array(rewards), alive


def test_peaceful_ones_neither_fire_nor_are_fired_at_and_count_for_nobody():
    ended, _, alive = play_out(field({}, hostile=False))

    assert all(alive)
    assert (ended.end_reasons, ended.ranking.tolist()) == (("TimeMaxCntReached",), [[-1, -1]])


def test_their_deaths_pay_nothing_and_end_nothing():
    ended, rewards, alive = play_out(field({"damage": 0}, hostile=True))

    assert alive == [True, True, False, False]
    assert not rewards[:-1].any()
    assert (ended.end_reasons, ended.ranking.tolist()) == (("TimeMaxCntReached",), [[-1, -1]])


def test_hostile_ones_can_wipe_a_team_out_and_do_not_win():
    ended, _, _ = play_out(field({"hp": 1000}, hostile=True))

    assert (ended.end_reasons, ended.ranking.tolist()) == (("Team_0_AllDead",), [[1, 0]])


def test_they_are_observed_in_slots_of_their_own_and_are_no_targets():
    env = field({"hp": 77}, hostile=False)

    near, far = (env.observe(team).dense()[0, 0] for team in (0, 1))

    assert near[-4:, [11, 14, 15, 20]].tolist() == [[-1, 0, 0, 77], [-1, 0, 400, 77], [0] * 4, [0] * 4]
    assert not far[-4:].any()
    assert not np.nan_to_num(near[1:10]).any()
    assert env.spec.teams[0].heads[0].size == 9 + 1


@pytest.mark.parametrize("sizes", [None, {"start": [1, 3]}])
def test_they_stand_in_their_places_whatever_a_curriculum_fields(sizes):
    places = {"stone": {"kind": "rows", "start": [0, 0, 190], "step": [300, 0, 0]}}
    changes = {"units": {"stone": GUN}, "neutrals": {"stone": {"count": 2}}, "spawn": {"places": places}}
    env = make_env(**changes, curriculum={"team_size": sizes, "shift": 0})
    env.set_stage(0.0)
    env.reset(1)

    assert env.engine.state.alive[:, 20:].all()
    assert env.engine.state.position[:, 20:, 0].tolist() == [[0, 300]] * 4
