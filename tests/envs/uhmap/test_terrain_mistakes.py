"""Each mistake in a task's obstacles or neutral units gets one line that names it."""

import pytest

from hmp_pl.errors import UserError
from tests.envs.uhmap.tasks import task_settings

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
        ({"obstacles": {"a": DRAWN | {"count": 33}}}, "has 33 in all; the limit is 32"),
        ({"obstacles": {"a": DRAWN | {"count": 10**12}}}, "the limit is 32"),
        ({"obstacles": {"a": DRAWN | {"count": 20}}}, "obstacles.a do not fit in their area"),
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
        task_settings(**changes)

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
