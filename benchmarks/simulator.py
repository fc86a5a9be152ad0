"""Env steps per second of the native simulator, with the standard opponents and one team's observations."""

import argparse
import statistics
import time
from collections.abc import Sequence
from contextlib import closing

import numpy as np
from calibration import describe_rate, matmul_gflops

from hmp_pl.commands.composition import group_options, load_config
from hmp_pl.envs.protocol import TeamActions
from hmp_pl.envs.uhmap.env import TaskEnv

STEPS = 150  # per timing; long enough to span whole episodes

# The units of uhmap_huge in the same arena, so they stand in more and closer rows. Every tenth is a drone, as there.
_ROSTER = ",".join("drone" if index % 10 == 0 else "missile" if index % 2 else "laser" for index in range(500))
_ROWS = ["env.spawn.line_size=500", "env.spawn.rows=20", "env.spawn.spacing=250"]
LARGEST = "500v500"
BATTLES = {LARGEST: ["env=uhmap_huge", f"env.teams=[[{_ROSTER}],[{_ROSTER}]]", *_ROWS]}


def rate(overrides: Sequence[str], num_envs: int, threads: int = 1) -> float:
    """Team 0 acts at random, which keeps most units moving. One thread is timed by its CPU time."""
    clock = time.thread_time if threads == 1 else time.perf_counter
    with closing(TaskEnv(load_config([*overrides, f"env.num_envs={num_envs}"]).env, threads=threads)) as env:
        spec = env.spec.teams[0]
        actions = np.random.default_rng(0).integers(spec.heads[0].size, size=(STEPS, num_envs, spec.num_agents, 1))
        others = [TeamActions(scripted={names[0]: np.ones(num_envs, bool)}) for names in env.spec.scripts[1:]]
        rates = []
        for _ in range(6):
            started = clock()
            for chosen in actions:
                env.observe(0)
                env.step([TeamActions(chosen), *others])
            rates.append(STEPS * num_envs / (clock() - started))
    return statistics.median(rates[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=10_240, help="over all worlds; the default is 512 of 10 v 10")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("tasks", nargs="*", help=f"default: every UHMAP task, and {LARGEST}")
    options = parser.parse_args()
    for task in options.tasks or [*(name for name in group_options("env") if name.startswith("uhmap_")), *BATTLES]:
        overrides = BATTLES.get(task, [f"env={task}"])
        num_units = sum(map(len, load_config(overrides).env.teams))
        num_envs = max(1, options.units // num_units)
        measured = rate(overrides, num_envs, options.threads)
        speed = describe_rate(measured, "env steps/s", matmul_gflops())
        print(f"{task}, {num_envs} worlds: {speed}, {1e9 / measured / num_units:,.0f} ns for each unit", flush=True)


if __name__ == "__main__":
    main()
