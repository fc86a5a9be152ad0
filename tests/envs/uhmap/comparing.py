"""Plays the same worlds on the CPU and on another device."""

import numpy as np

from tests.envs.uhmap.brawls import brawl, give_random_orders
from tests.envs.uhmap.recordings import open_case, play


def _differences(one, other):
    return [name for name in one if one[name].tobytes() != other[name].tobytes()]


def first_difference(case, device, *, num_envs, steps):
    """The step and the names of the arrays that differ, or None."""
    envs = [open_case(case, num_envs, seed=3, device=name) for name in ("cpu", device)]
    for step, seen in enumerate(zip(*(play(env, case.players, steps, seed=3) for env in envs), strict=True)):
        saved = [state["engine"] | state["task"] for state in (env.state_dict() for env in envs)]
        if names := _differences(*seen) or _differences(*saved):
            return step, names
    return None


def first_difference_in_a_brawl(team_size, device, *, num_envs, steps):
    battles = [(brawl(team_size, num_envs=num_envs, device=name), np.random.default_rng(0)) for name in ("cpu", device)]
    for step in range(steps):
        for battle, dice in battles:
            give_random_orders(battle, dice)
        if names := _differences(*(battle.engine.state_dict() for battle, _ in battles)):
            return step, names
    return None
