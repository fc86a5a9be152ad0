"""The simulator plays the recorded trajectories."""

import json

import pytest

from hmp_pl.envs.uhmap.scripts import SCRIPTS
from hmp_pl.envs.uhmap.units.classes import Family
from tests.envs.uhmap.recordings import CASES, FILE, summarise
from tests.envs.uhmap.tasks import task_settings

RECORDED = json.loads(FILE.read_text())


def families(case):
    settings = task_settings(case.task)
    return {settings.units[name].unit_class.family for team in settings.teams for name in team}


@pytest.mark.parametrize("name", CASES)
def test_a_trajectory_is_the_recorded_one(name):
    found, expected = summarise(name), RECORDED[name]

    assert (found["digest"], found["yaw"]) == (expected["digest"], pytest.approx(expected["yaw"], abs=1e-5))


def test_the_recordings_hold_every_script_and_family():
    assert {script for case in CASES.values() for script in case.players} == {None, *SCRIPTS}
    assert set().union(*map(families, CASES.values())) == set(Family)
