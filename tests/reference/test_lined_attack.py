"""LinedAttack's orders against those of the original script."""

import numpy as np
import pytest

from hmp_pl.envs.uhmap.units.commands import AT_POINT, parse_command
from tests.envs.uhmap.desk import Desk
from tests.envs.uhmap.tasks import task_settings
from tests.reference.replies import world_from
from tests.reference.vectors import load_json


@pytest.mark.parametrize("team", [0, 1])
@pytest.mark.parametrize("case", load_json("lined_attack.json")["cases"], ids=lambda case: case["name"])
def test_orders(case, team):
    roster = task_settings().roster()
    expected = [parse_command(text, roster.uids) for text in case[f"actions_team{team}"]]

    orders = Desk(task_settings(), world_from(case["reply"])).orders(team, "lined_attack")

    assert orders.verb[0].tolist() == [order.verb for order in expected]
    assert orders.argument[0].tolist() == [order.argument for order in expected]
    points = [order.point for order in expected if order.argument == AT_POINT]
    assert orders.point[0, orders.argument[0] == AT_POINT] == pytest.approx(np.reshape(points, (-1, 3)), abs=1e-3)
