import numpy as np
import pytest

from hmp_pl.api import make_env
from hmp_pl.envs.uhmap.task.nearest import NearestActions
from hmp_pl.envs.uhmap.units.commands import KEEP_ORDER, Commands, parse_command

DRONE, CAR = 0, 1


@pytest.fixture(scope="module")
def env():
    """Our units stand at x = 1000. The first enemy is to their south, and the second is dead."""
    env = make_env(["env.num_envs=1"])
    env.engine.state.position[0, :10], env.engine.state.position[0, 10:] = (1000, 0, 0), (1100, -900, 0)
    env.engine.state.alive[0, 11] = False
    return env


@pytest.mark.parametrize(
    ("agent", "order", "action"),
    [
        (CAR, "SpecificAttacking;T1-0", None),
        (CAR, "SpecificMoving;Dir-Y", None),
        (CAR, KEEP_ORDER, None),
        (CAR, "PatrolMoving;Dir+Y", "SpecificMoving;Dir+Y"),
        (DRONE, "PatrolMoving;X=400 Y=300 Z=0", "SpecificMoving;Dir-X"),
        (DRONE, "SpecificAttacking;T1-0", "SpecificMoving;Dir-Y"),
        (CAR, "SpecificAttacking;T1-1", KEEP_ORDER),
        (CAR, "Idle;AggressivePersue", KEEP_ORDER),
        (DRONE, "PatrolMoving;X=1000 Y=0 Z=0", KEEP_ORDER),
    ],
)
def test_an_order_becomes_its_own_action_or_the_nearest_legal_one(env, agent, order, action):
    head, commands = env.spec.teams[0].heads[0], Commands.keep(1, len(env.roster))
    commands.put(np.s_[0, agent], parse_command(order, env.roster.uids))

    actions, exact = NearestActions(env.roster, 0, head)(commands, env.engine.state, env.observe(0).legal)

    assert (head.names[actions[0, agent]], exact[0, agent]) == (action or order, action is None)
