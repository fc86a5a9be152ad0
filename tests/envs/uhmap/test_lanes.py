"""Many lanes give the bits of one, in whatever order they run between meetings. That is what a GPU needs."""

import dis
import multiprocessing
import sys

import pytest

from hmp_pl.compiler.memory import open_device
from hmp_pl.compiler.sources import rules_of
from hmp_pl.envs.uhmap.native import engine
from hmp_pl.envs.uhmap.step import play
from tests.envs.uhmap.comparing import first_difference, first_difference_in_a_brawl
from tests.envs.uhmap.lanes import Lanes
from tests.envs.uhmap.recordings import CASES

SAMPLE = [
    *(f"uhmap_{task} actions" for task in ("huge", "carrier", "intercept", "waterdrop", "flag_capture", "formation")),
    *("uhmap_prey_predator actions", "uhmap_attack_post curriculum", "uhmap_just_an_island_attack actions"),
    *("varied units", "three varied sizes", "sight", "walls", "terrain"),
]
NUM_MEETINGS = sum(one.argval == "meet" for rule in rules_of(play) for one in dis.get_instructions(rule))


@pytest.fixture(autouse=True)
def _with_lanes(monkeypatch):
    monkeypatch.setattr(
        engine, "open_device", lambda name, *more: (Lanes if name == "lanes" else open_device)(name, *more)
    )


def short(name):
    """With a restart on the way."""
    return CASES[name]._replace(changes=CASES[name].changes | {"max_steps": 25})


@pytest.mark.parametrize("name", SAMPLE)
def test_a_task_is_played_as_by_one_lane(name):
    assert first_difference(short(name), "lanes", num_envs=1, steps=28) is None


@pytest.mark.parametrize("team_size", [5, 45])
def test_a_crowded_brawl_is_played_as_by_one_lane(team_size):
    assert first_difference_in_a_brawl(team_size, "lanes", num_envs=2, steps=12) is None


def play_without(meeting):
    Lanes.left_out = meeting
    sys.exit(
        first_difference(short("varied units"), "lanes", num_envs=2, steps=40) is not None
        or first_difference(short("uhmap_carrier actions"), "lanes", num_envs=1, steps=28) is not None
        or first_difference_in_a_brawl(45, "lanes", num_envs=1, steps=8) is not None
    )


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("meeting", [None, *range(NUM_MEETINGS)])
def test_every_meeting_is_needed(meeting):
    """In a process of its own, because a lane that reads too early may follow any index."""
    first_difference(short("varied units"), "lanes", num_envs=1, steps=1)  # which compiles before the fork
    process = multiprocessing.get_context("fork").Process(target=play_without, args=(meeting,))
    process.start()
    process.join(60)
    process.kill()

    assert (process.exitcode == 0) == (meeting is None)
