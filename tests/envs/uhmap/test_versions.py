"""The native rules follow the version of the game."""

import pytest

from hmp_pl.commands.composition import load_config
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.envs.uhmap.unreal.exchange import Exchange
from hmp_pl.envs.uhmap.unreal.server.flags import read_flags
from hmp_pl.errors import UserError
from tests.envs.uhmap.scenario import Scenario, bystander, drone, dummy, edited, unit
from tests.envs.uhmap.tasks import scripted
from tests.envs.uhmap.test_support import share_dodged, under_fire


def task(*overrides):
    return load_config(["env.num_envs=1", *overrides]).env


@pytest.mark.parametrize(("version", "share"), [("3.7", 0.2), ("3.8", 0), ("3.10", 0)])
def test_the_dodge_bonus_ends_with_3_8(version, share):
    battle = under_fire([dummy(0), drone(0)], version=version, beam_hits=26)
    assert share_dodged(battle) == pytest.approx(share, abs=0.015)


@pytest.mark.parametrize(("version", "hits", "x"), [("3.8", 26, 40), ("3.10", 27, 10_000)])
def test_from_3_10_a_beam_hits_once_more_and_a_wall_is_observed(version, hits, x):
    env = TaskEnv(task(f"env.unreal.version='{version}'"))

    assert env.settings.assumptions.beam_hits == hits
    assert env.observe(0).entities[0, -1, 14] == x
    assert not env.engine.traits["dodge_bonus"].any()


def test_an_assumption_outweighs_the_version():
    assert task("env.unreal.version=3.14", "env.assumptions.beam_hits=26").assumptions.beam_hits == 26


@pytest.mark.parametrize(("version", "survives"), [("3.3", False), ("3.4", True)])
def test_the_arena_is_smaller_before_3_4(version, survives):
    place = "+env.spawn.places.laser={kind:points,points:[[6800,0,200]]}"
    env = TaskEnv(task(f"env.unreal.version={version}", "env.teams=[[laser],[missile]]", place))
    with edited(env.engine.units, "position") as place:
        place["x"][0, 0] = 6900

    assert (len(env.step(scripted(env, "idle", "idle")).ended.worlds) == 0) == survives


@pytest.mark.parametrize(("version", "z", "speed"), [("3.5", 100 + 64.4, 1000), ("3.6", 500, 600)])
def test_drops_drive_up_to_3_5(version, z, speed):
    drop = unit("Waterdrop", 0, z=500, speed=1000, initial_order="MoveToDirection;X=1 Y=0 Z=0")
    world = Scenario([drop], [bystander()], version=version).run(5)

    assert (world.z[0], world.speed[0]) == pytest.approx((z, speed), abs=0.5)


def test_a_stored_task_that_names_no_version_keeps_the_rules_it_was_trained_with():
    stored = task("env=uhmap_waterdrop", "env.unreal.version=3.14").model_dump(mode="json")
    stored["assumptions"] = {"beam_hits": 26, "marker_is_first_object": True}
    rules = TaskSettings.parse(stored).assumptions

    assert (rules.has_dodge_bonus, rules.ships_drive, rules.has_small_arena, rules.beam_hits) == (1, 0, 0, 26)


@pytest.mark.parametrize(("version", "message"), [("3.10", "in quotes"), ("mine", "such as 3.5")])
def test_a_version_that_cannot_be_read_is_refused(version, message):
    with pytest.raises(UserError, match=message):
        task(f"env.unreal.version={version}")


def test_our_server_and_an_exchange_keep_the_version(tmp_path):
    exchange = Exchange(env="a", server="b", step_seconds=0.5, messages=[(b"", b"")], game_version="3.10")
    (tmp_path / "a.jsonl").write_bytes(exchange.to_bytes())

    assert Exchange.load(tmp_path / "a.jsonl").game_version == "3.10"
    assert read_flags(["-OpenLevel=UhmapLargeScale", "-Version=3.10"]).assumptions.beam_hits == 27
