"""Replays of the tasks beyond the two-team battles."""

from contextlib import closing

import numpy as np
import pytest

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.worlds import RANKING, RETURN
from hmp_pl.envs.uhmap.task.tables import ATTACKS, TABLES
from hmp_pl.envs.uhmap.units.commands import parse_command
from hmp_pl.evaluation.contest import Contest, held_out_seed, open_for_episodes
from hmp_pl.replay.battle.format import NONE
from hmp_pl.replay.battle.framing import follow_action
from hmp_pl.replay.battle.gif import pictures
from hmp_pl.replay.battle.legend import describe_order
from hmp_pl.replay.contests import record_contest
from hmp_pl.replay.reading import read_replay
from hmp_pl.runs.players import Contestant
from tests.envs.uhmap.tasks import EVERY_TASK, task_settings
from tests.replay.samples import short_episode


def status_of(replay, unit, frame):
    index = unit.status[frame] if unit.status else NONE
    return None if index == NONE else replay.statuses[index].name


def check_frame(replay, frame, engine):
    world = engine.state
    assert [unit.is_alive(frame) for unit in replay.units] == world.alive[0].tolist()
    for uid in np.flatnonzero(world.alive[0]):
        unit = replay.units[uid]
        assert [unit.x[frame], unit.y[frame], unit.z[frame]] == np.rint(world.position[0, uid]).tolist()
        if unit.max_hp or world.hp[0, uid] >= 0:
            assert abs(unit.hp[frame] - engine.units["hp"][0, uid]) < 0.051
        for name in ("docked", "caught"):
            assert (status_of(replay, unit, frame) == name) == engine.units[name][0, uid]
    for item, place in zip(reversed(replay.objects), world.object_position[0, ::-1], strict=False):
        assert [track[min(frame, len(track) - 1)] for track in (item.x, item.y, item.z)] == np.rint(place).tolist()
    holders = [item.holder[frame] for item in replay.objects if item.holder]
    assert [NONE if uid == NONE else replay.units[uid].team for uid in holders] == world.flag_team[0].tolist()


@pytest.mark.parametrize("name", EVERY_TASK)
def test_an_episode_matches_the_world_and_survives_a_file(name, tmp_path):
    contest, replay = short_episode(name)
    with closing(open_for_episodes(contest.task, 1)) as env:
        plan = contest.plan(env.spec)
        match = Match.on(env).start(held_out_seed(0), plan)
        for frame in range(replay.num_steps):
            check_frame(replay, frame, env.engine)
            results = match.step(match.decide()).results[0].numpy()
    assert [team.returns[-1] for team in replay.teams] == pytest.approx(results[:, RETURN], abs=1e-3)
    assert replay.result.winners == [
        team for team, rank in enumerate(results[:, RANKING]) if rank == 0 and replay.teams[1:]
    ]

    boxes, bounds = follow_action(replay), replay.arena.bounds
    for unit in replay.units:
        track, box = np.c_[unit.x, unit.y], boxes[: len(unit.x)]
        assert (np.abs(track - box[:, :2]) < box[:, 2:4]).all()
        assert ((track > np.subtract(bounds[:2], 1)) & (track < np.add(bounds[2:], 1))).all()
    (tmp_path / "replay.json").write_bytes(replay.to_json())
    assert read_replay(tmp_path / "replay.json") == replay
    (picture,) = pictures(replay, [replay.num_steps])
    assert (0, 114, 178) in [colour for _, colour in picture.convert("RGB").getcolors()]


def test_the_walls_are_the_level_s():
    def walls(name):
        return short_episode(name)[1].arena.walls

    assert walls("uhmap_escape") == [[(-4790, y), (15_210, y)] for y in (-5000, 5000)]
    assert np.hypot(*np.transpose(walls("uhmap_carrier")[0])) == pytest.approx(12_250, abs=1)
    assert walls("uhmap_prey_predator")[0][:3:2] == [(-3852.5, -4102.5), (3472.5, 3222.5)]
    assert walls("uhmap_waterdrop") == []


def test_a_catch_starts_when_the_prey_is_caught():
    replay = short_episode("uhmap_prey_predator")[1]
    assert sorted((catch.kind, catch.target) for catch in replay.effects) == [("catch", uid) for uid in range(10)]
    for catch in replay.effects:
        assert replay.units[catch.source].team == 1
        assert replay.units[catch.target].status.index(0) == np.ceil(catch.start)
    assert (replay.teams[0].gauge[0], replay.teams[0].gauge[-1]) == (10, 0)


def test_every_sunk_ship_has_its_impact_or_collision():
    replay = short_episode("uhmap_waterdrop")[1]
    sunk = {uid: unit.death for uid, unit in enumerate(replay.units) if unit.death}
    assert {effect.target: effect.start for effect in replay.effects} == sunk
    assert {(one.kind, replay.units[one.source].team) for one in replay.effects} == {("impact", 1), ("collision", 0)}


def test_planes_that_meet_head_on_collide():
    places = {"lead": {"start": [0, 0, 3000], "yaw": 0}, "wing": {"start": [1000, 0, 3000], "yaw": 180}}
    teams = [["lead", "wing"]]
    task = task_settings("uhmap_just_an_island", teams=teams, spawn={"places": places}, max_steps=9)
    replay = record_contest(Contest(task, [Contestant("passive")], 0, False), seed=0, episode=0)
    # They close 800 at 400 a second.
    assert replay.units[0].death * replay.step_seconds == pytest.approx(2, abs=0.05)
    assert [(one.kind, one.source, one.target, one.start) for one in replay.effects] == [
        ("collision", 1 - uid, uid, replay.units[uid].death) for uid in (0, 1)
    ]


def test_a_tower_s_overlapping_beams_are_one_for_each_victim():
    replay = short_episode("uhmap_attack_post")[1]
    beams = [effect for effect in replay.effects if effect.kind == "beam"]
    lost = {uid: unit.death for uid, unit in enumerate(replay.units) if unit.death}
    assert len(lost) > 1
    assert sorted((beam.target, beam.end) for beam in beams if beam.target in lost) == sorted(lost.items())


def test_a_docked_drone_takes_no_order_but_its_launch():
    replay = short_episode("uhmap_carrier")[1]
    orders = [[replay.orders[order].split()[0] for order in unit.order[:3]] for unit in replay.units]
    assert orders[1] == ["Idle:", "Launch", "Launch"]
    assert [replay.orders[order] for order in replay.units[19].order] == ["Idle: StaticAlert"] * 7
    assert "Launch" not in orders[0]


@pytest.mark.parametrize("table", TABLES)
def test_every_order_of_a_table_has_words_of_its_own(table):
    words = [describe_order(parse_command(entry), []) for entry in TABLES[table] if entry != ATTACKS]
    assert len(set(words)) == len(words)
    assert not set(";=") & set("".join(words))
