"""Each mistake in a task's obstacles or neutral units gets one line that names it."""

import pytest

from hmp_pl.commands.arguments import choose_task
from hmp_pl.commands.composition import load_config
from hmp_pl.commands.resuming import resumed_config
from hmp_pl.commands.task_overrides import TaskOverrides
from hmp_pl.errors import UserError
from tests.envs.uhmap.tasks import make_env, task_settings

STILL = {"max_turn": 0}
ROCK = {"shape": "round", "radius": 200}
DRAWN = ROCK | {"count": 3, "area": [-900, -900, 900, 900]}
STONE = {"units": {"stone": {"class_name": "RLA_CAR", "speed": 0}}, "neutrals": {"stone": {}}}
PLACED = STONE | {"spawn": {"places": {"stone": {"kind": "points", "points": [[0, 0, 200]]}}}}


def pen(gate, **more):
    """Four walls round team 0, with a gate of that width in the one that faces the enemy."""
    half = (6000 - gate) / 2
    walls = {
        "front": {"length": half, "at": [[side * (3000 - half / 2), -1000] for side in (-1, 1)]},
        "back": {"length": 6000, "at": [[0, -3500]]},
        "side": {"length": 2500, "yaw": 90, "at": [[-3000, -2250], [3000, -2250]]},
    }
    return {name: {"shape": "box", "width": 20, **wall, **more} for name, wall in walls.items()}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {"obstacles": {"a": ROCK | {"at": [[0, 2400]]}}, "spawn": STILL},
            r"a at \[0, 2400\] .* unit 5 of team 1 .* it$",
        ),
        ({"obstacles": {"a": ROCK | {"at": [[2400, 0]]}}}, "may spawn; .*max_turn=0, or set its turns to true"),
        ({"obstacles": {"a": ROCK | {"at": [[-2000, 2000]], "height": 2000}}, "spawn": STILL}, "unit 0 of team 1"),
        ({"obstacles": {"a": ROCK | {"at": [[0, 100]]}}} | PLACED, "where a neutral 'stone' may spawn"),
        ({"obstacles": pen(0), "spawn": STILL}, "unit 1 of team 0 is walled in"),
        ({"obstacles": pen(60, turns=True)}, "unit 1 of team 0 is walled in"),
        (
            {"obstacles": {"a": {"shape": "box", "length": 20_000, "width": 10, "at": [[0, 0]]}}, "spawn": STILL},
            "walled in",
        ),
        ({"obstacles": {"a": DRAWN | {"count": 31}}}, "has 31 in all; the limit is 30"),
        ({"obstacles": {"a": DRAWN | {"count": 10**12}}}, "the limit is 30"),
        ({"obstacles": {"a": DRAWN | {"count": 20}}}, "obstacles.a do not all fit in their area"),
        ({"obstacles": {"a": DRAWN | {"radius": 3000, "count": 1}}}, "obstacles.a do not all fit"),
        ({"obstacles": {"a": DRAWN | {"radius": 9900, "count": 1}}}, "obstacles.a could wall a team in"),
        (
            {"obstacles": pen(0, height=5000), "spawn": STILL, "teams": [["drone"], ["drone"]]},
            "0 of team 0 is walled in",
        ),
        ({"rules": {"mine": None}}, "mine is null; write {} to play with it"),
        ({"obstacles": {"a": ROCK}}, "obstacles.a: give either `at`"),
        ({"obstacles": {"a": DRAWN | {"at": [[0, 0]]}}}, "obstacles.a: give either `at`"),
        ({"obstacles": {"a": DRAWN | {"shape": "box"}}}, "a box only a length and a width"),
        ({"obstacles": {"a": DRAWN | {"area": [5, 0, -5, 0]}}}, "least x"),
        ({"obstacles": {"a": ROCK | {"radius": [50, 90], "at": [[0, 0]]}}}, "range for their radius"),
        ({"obstacles": {"a": DRAWN | {"blocks": ["bullets"]}}}, "'driving', 'shots' or 'sight'"),
        ({"obstacles": {"a": DRAWN}, "backend": "unreal"}, "an Unreal server cannot play env.obstacles"),
        (PLACED | {"backend": "unreal"}, "an Unreal server cannot play env.neutrals"),
        ({"rules": {"any": {}}, "backend": "unreal"}, "an Unreal server cannot play env.rules"),
        (STONE, "spawn.places.stone must give"),
        ({"neutrals": {"lazer": {}}}, "unknown unit 'lazer'; did you mean 'laser'"),
        ({"neutrals": {"laser": {}}}, "is also in a team"),
        (PLACED | {"units": {"stone": {"class_name": "RLA_UAV_VIP"}}}, "cannot be a RLA_UAV_VIP"),
        (PLACED | {"neutrals": {"stone": {"count": 10**9}}}, "the limit is 1024"),
    ],
)
def test_a_mistake_is_named(changes, words):
    with pytest.raises(UserError, match=words) as caught:
        make_env(**changes)

    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "obstacles",
    [
        pytest.param(pen(300), id="a pen with a gate"),
        pytest.param(pen(0, blocks=["shots", "sight"]), id="a hedge"),
        pytest.param({"a": ROCK | {"at": [[-2000, 2000]]}}, id="a rock under a drone"),
        pytest.param({"a": ROCK | {"at": [[2400, 0]]}}, id="a rock where lines that turned would stand"),
    ],
)
def test_what_can_be_played_is_accepted(obstacles):
    assert task_settings(obstacles=obstacles, spawn=STILL).obstacles.keys() == obstacles.keys()


@pytest.mark.parametrize("task", ["uhmap_cover", None], ids=["a preset", "a run's"])
def test_an_override_takes_out_what_it_names_or_is_refused(task):
    config = load_config(["env=uhmap_cover"])

    def left(override):
        return list(choose_task(task, config, TaskOverrides.parse([override])).obstacles)

    assert (left("env.obstacles={}"), left("env.obstacles=null"), left("env.obstacles.rock=null")) == ([], [], ["wall"])
    with pytest.raises(UserError, match=r"rok.*did you mean '(env.obstacles.)?rock"):
        left("env.obstacles.rok=null")


@pytest.mark.parametrize("override", ["env.obstacles={}", "env.obstacles.rock=null"])
def test_a_resume_cannot_take_obstacles_out_but_may_repeat_that(override):
    line = ["env=uhmap_cover", override]
    whole, without = load_config(line[:1]), load_config(line)

    assert resumed_config(without, without, line).env == without.env
    with pytest.raises(UserError, match="a resume cannot change"):
        resumed_config(whole, without, line)
