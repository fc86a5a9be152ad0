"""What someone who writes a task of their own may do, and the slips that would otherwise pass unnoticed."""

import pytest

from hmp_pl.commands.composition import load_config
from hmp_pl.errors import UserError
from tests.envs.uhmap.tasks import task_settings

EAST = "MoveToDirection;X=1 Y=0 Z=0"


def places(settings):
    return [list(start.position) for start in settings.spawn.starts(settings.sides, settings.units)]


def placing(unit, **layout):
    return {"spawn": {"places": {unit: layout}}}


def test_null_takes_away_what_a_task_inherits():
    rows = ("kind=rows", "end=null", "step=[0,-500,0]")
    overrides = ["env.spawn.places.tower=null", "env.result.winners.TimeMaxCntReached=null"]

    settings = load_config(
        ["env=uhmap_attack_post", *overrides, *(f"env.spawn.places.attacker.{word}" for word in rows)]
    ).env

    assert places(settings)[7:] == [[10_000, 970, 500], [0, 2000, 500]]
    assert settings.result.winners == {"Team_1_AllDead": 0, "Team_0_AllDead": 1}


def test_teams_that_share_a_unit_type_take_turns_at_its_places():
    settings = task_settings("uhmap_waterdrop", teams=[["ship", "ship"], ["drop", "ship"]])

    assert places(settings) == [[-2000, 0, 500], [-2000, 1000, 500], [2000, 0, 500], [-2000, 2000, 500]]


def test_one_table_may_be_named_without_a_list():
    assert task_settings(actions="patrol").actions == ("patrol",)


@pytest.mark.parametrize(
    ("task", "changes", "message"),
    [
        ("adversial", {"units": {"laser": {"laser_damage": 5}}}, "laser_damage is only for Lv3_DefenceTower"),
        ("adversial", {"units": {"drone": {"heal_per_tick": 5}}}, "only for RLA_UAV_Support_V2, not RLA_UAV_Support"),
        ("prey_predator", {"units": {"prey": {"catch_range": 5}}}, "only for Predator"),
        ("carrier", {"units": {"carrier": {"carrier": 0}}}, "only for SmallDrone"),
        ("adversial", {"units": {"laser": {"initial_order": "SpecificAttacking;T1-10"}}}, "names no unit"),
        ("adversial", {"teams": ["laser", "laser"]}, "teams: should hold a list of names for each team"),
        ("adversial", {"scripts": "random"}, "scripts: should hold a list of names for each team"),
        ("adversial", {"reward": {"win": 1e300}}, "reward.win=1e"),
        ("adversial", {"result": {"otherwise": "draw", "ties_go_to": 1}}, "has no effect"),
        ("formation", {"actions": [["MoveToDirection;X=1e99 Y=0 Z=0"]]}, "numbers in an order"),
        ("escape", placing("attacker", kind="rows"), "places.attacker: the kind 'rows' has no key 'end'"),
        ("escape", placing("attacker", kind=None), "should be one of line, rows, grid, points"),
        ("escape", placing("attacker", ned=[0, 0, 0]), "did you mean 'spawn.places.attacker.end'"),
        ("escape", placing("attacker", start=[1, 2]), r"places.attacker.start: \[1, 2\] should be a point"),
        ("waterdrop", placing("ship", step=[0, 0, 0]), "unit 1 of team 0 would spawn on the very spot of another"),
        ("intercept", placing("attacker", start=[-9200, 0, 500]), "'attacker' could spawn off the floor"),
        ("intercept", placing("attacker", spread=[0, 9200, 0]), "'attacker' could spawn off the floor"),
    ],
)
def test_slips_are_named(task, changes, message):
    with pytest.raises(UserError, match=message):
        task_settings(f"uhmap_{task}", **changes)


@pytest.mark.parametrize(
    ("task", "changes", "message"),
    [
        ("prey_predator", {"units": {"prey": {"initial_order": EAST}}}, "cannot be sent to Unreal"),
        ("formation", {"units": {"flyer": {"initial_order": EAST}}}, "cannot be sent to Unreal"),
        ("prey_predator", {"spawn": {"depth": 2200}}, "off the floor.*lower env.spawn.depth"),
    ],
)
def test_what_only_the_simulator_survives_is_refused_on_unreal(task, changes, message):
    task_settings(f"uhmap_{task}", **changes)

    with pytest.raises(UserError, match=message):
        task_settings(f"uhmap_{task}", backend="unreal", **changes)
