"""Plays the same worlds on the CPU and on another device, and assembles a kernel for a GPU."""

import re
import subprocess
from importlib.metadata import files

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


def assert_no_spills(ptx, card, folder):
    (ptxas,) = (file.locate() for file in files("nvidia-cuda-nvcc") if file.name == "ptxas")
    (folder / "step.ptx").write_text(ptx)

    done = subprocess.run([ptxas, "-v", f"-arch={card}", "step.ptx"], cwd=folder, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", done.stderr)) == {"0"}, done.stderr
    # With more registers, fewer than 16 worlds share a core.
    assert int(re.search(r"Used (\d+) registers", done.stderr)[1]) <= 128, done.stderr
