"""Replays of tasks with obstacles, neutral units, and plugins' rules and rewards."""

import json
import os
from contextlib import closing

import numpy as np
import pytest

from hmp_pl.commands.replay import run
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.errors import UserError
from hmp_pl.evaluation.contest import Contest, held_out_seed, open_for_episodes
from hmp_pl.replay.battle.framing import follow_action
from hmp_pl.replay.battle.gif import NEUTRAL, pictures
from hmp_pl.replay.battle.gif_obstacles import MARK
from hmp_pl.replay.battle.obstacles import prism_at
from hmp_pl.replay.battle.viewer import BattleViewer
from hmp_pl.replay.reading import read_replay
from hmp_pl.runs.players import Contestant
from tests import helpers
from tests.envs.uhmap.tasks import task_settings
from tests.replay.samples import furnished_replay, scripts_play

FIELD = [-1500, -1500, 1500, 1500]


@pytest.fixture(scope="module")
def task():
    """Its pebble finds no room, so the numbers of the obstacles in the task and in the replay differ.

    A task in which that is more than rare would be refused.
    """
    patch = pytest.MonkeyPatch()
    patch.setattr(TaskEnv, "_check_room", lambda self: None)
    yield task_settings(
        max_steps=40,
        units={"sentry": {"class_name": "Lv3_DefenceTower", "laser_damage": 5, "dodge": 0}},
        neutrals={"sentry": {"count": 1, "hostile": True}},
        spawn={"places": {"sentry": {"kind": "points", "points": [[0, 0, 900]]}}},
        obstacles={
            "boulder": {"shape": "round", "radius": 700, "at": [[0, 5000]]},
            "pebble": {"shape": "round", "radius": 20, "count": 1, "area": [0, 5000, 100, 5100]},
            "wall": {"shape": "box", "length": 500, "width": 100, "yaw": [0, 180], "count": 10, "area": FIELD},
        },
    )
    patch.undo()


@pytest.fixture(scope="module")
def fight(task):
    return scripts_play(task)


def test_obstacles_and_what_agents_see_are_those_of_the_world(task, fight):
    with closing(open_for_episodes(task, 1)) as env:
        plan = Contest(task, [Contestant("lined_attack")] * 2, 0, False).plan(env.spec)
        match, channel = Match.on(env).start(held_out_seed(0), plan), env.engine.channel
        present = [number for number in range(12) if channel.records["terrain"]["present"][0] >> number & 1]
        table = np.transpose([channel.obstacles[name][0] for name in ("x", "y", "yaw", "half_length", "radius")])
        recorded = [[*one.x, *one.y, *one.yaw, one.length[0] / 2, *one.radius] for one in fight.obstacles]
        assert present[:2] == [0, 2]
        assert np.abs(recorded - table[present]).max() <= 0.5
        assert {tuple(one.height) for one in fight.obstacles} == {(600,)}
        for frame in range(12):
            rows, unit = match.seats[1].observe().views[0, 5].tolist(), fight.units[15]
            assert (20 in unit.sees[frame]) == (20 in rows)
            assert [present[one] for one in unit.sees_obstacles[frame]] == sorted(
                row - env.spec.teams[1].num_rows + 12 for row in rows[-4:] if row >= 0
            )
            match.step(match.decide())
    assert any(20 in seen for seen in unit.sees[:12])
    assert any(unit.sees_obstacles[:12])


def test_a_missile_bursts_before_an_obstacle():
    nets = {"shape": "round", "radius": 150, "blocks": ["shots"], "count": 12, "area": FIELD}
    fight = scripts_play(task_settings(max_steps=30, obstacles={"net": nets}))
    ends = np.array([shot.path[-1][1:] for shot in fight.effects if shot.kind == "missile"])
    low = ends[ends[:, 2] < fight.arena.floor + 600]
    gaps = np.min([prism_at(one, 0).gap_to(low) for one in fight.obstacles], axis=0)
    assert (gaps < 70).sum() > 3
    assert gaps.min() > -1  # places are rounded


def test_a_neutral_unit_fights_and_falls_for_no_team(task):
    fight = scripts_play(task, seed=2)  # in which both teams come within its reach
    sentry = fight.units[20]
    assert (sentry.name, fight.teams[sentry.team].is_neutral, sentry.hp[-1]) == ("sentry 20", True, 0)
    assert sentry.death is not None
    assert {fight.units[beam.target].team for beam in fight.effects if beam.source == 20} == {0, 1}
    assert sum(team.gauge[0] for team in fight.teams) == sum(unit.max_hp for unit in fight.units[:20])
    assert len(BattleViewer().summarise(fight)[0]["teams"]) == 2


def test_the_safe_zone_shrinks_and_kills_and_a_return_is_the_agents_mean(tmp_path):
    """Nobody fights, and the storm reaches the units one by one."""
    examples, teams = helpers.ROOT / "examples", "env.teams=[[laser,laser,laser,laser],[missile]]"
    command = [*helpers.HMP_PL, "replay", "idle", "--opponent=idle", "--config-dir", examples / "conf", "env=safe_zone"]
    changes = [teams, "env.rules.shrink={speed:800,least_radius:0,damage:200}", "env.obstacles.zone.radius=4500"]
    plugins = os.environ | {"HMP_PL_PLUGINS": str(examples / "safe_zone.py")}
    done = helpers.run([*command, *changes, "-o", "zone.json"], tmp_path, env=plugins)
    assert done.returncode == 0, done.stderr
    replay = read_replay(tmp_path / "zone.json")

    zone, *others = replay.obstacles
    assert zone.radius[:3] == [4500, 4125, 3750]
    assert {len(zone.x), *(one.num_frames for one in others)} == {1}
    assert follow_action(replay)[:, 2:4].max() < 3000
    deaths = [unit.death for unit in replay.units if unit.death]
    assert not replay.effects
    assert any(death % 1 for death in deaths)
    frame = int(min(deaths))
    lost = [unit.hp[0] - unit.hp[frame] for unit in replay.units[:4]]
    assert len(set(lost)) > 1
    assert replay.teams[0].returns[frame] == pytest.approx(-0.001 * np.mean(lost) / 2, abs=1e-4)


def test_a_gif_shows_a_zone_that_shrinks_and_a_neutral_unit_that_jumps():
    def columns_with(colour, picture):
        return np.flatnonzero((np.asarray(picture.convert("RGB"))[60:-70] == colour).all(axis=2).any(axis=0))

    start, waiting, landed, end = pictures(furnished_replay(), [0, 1.4, 1.6, 4])

    assert np.ptp(columns_with(MARK, end)) == pytest.approx(np.ptp(columns_with(MARK, start)) / 2, rel=0.1)
    before, still, after, later = (columns_with(NEUTRAL, one).mean() for one in (start, waiting, landed, end))
    assert (still, after) == pytest.approx((before, later), abs=5)
    assert after - before > 50


def test_the_standard_script_plays_only_in_place_of_a_default_that_does_not_fit(tmp_path, capsys):
    flags = ["--env=uhmap_cover", "env.max_steps=2", "--json", "-o", str(tmp_path / "cover.html")]
    run(flags)
    printed, script = capsys.readouterr(), task_settings("uhmap_cover").scripts[0][0]
    assert json.loads(printed.out)["teams"] == [f"{script} (team 0)", f"{script} (team 1)"]
    assert "pretrained does not fit" in printed.err
    with pytest.raises(UserError, match="cannot play this team"):
        run(["pretrained", *flags])
