"""Env steps per second of the native simulator, with the standard opponents and one team's observations."""

import argparse
import statistics
import time
from contextlib import closing

import numpy as np
from calibration import describe_rate, matmul_gflops

from hmp_pl.commands.composition import group_options, load_config
from hmp_pl.envs.protocol import TeamActions
from hmp_pl.envs.uhmap.env import TaskEnv

STEPS = 150  # per timing; long enough to span whole episodes


def rate(task: str, num_envs: int, threads: int) -> float:
    """Team 0 acts at random, which keeps most units moving and is the dearest case."""
    with closing(TaskEnv(load_config([f"env={task}", f"env.num_envs={num_envs}"]).env, threads=threads)) as env:
        env.reset(seed=0)
        spec = env.spec.teams[0]
        actions = np.random.default_rng(0).integers(spec.heads[0].size, size=(STEPS, num_envs, spec.num_agents, 1))
        others = [TeamActions(scripted={names[0]: np.ones(num_envs, bool)}) for names in env.spec.scripts[1:]]
        rates = []
        for _ in range(6):
            started = time.perf_counter()
            for chosen in actions:
                env.observe(0)
                env.step([TeamActions(chosen), *others])
            rates.append(STEPS * num_envs / (time.perf_counter() - started))
    return statistics.median(rates[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=10_240, help="over all worlds; the default is 512 of 10 v 10")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("tasks", nargs="*", help="default: every UHMAP task")
    options = parser.parse_args()
    for task in options.tasks or [name for name in group_options("env") if name.startswith("uhmap_")]:
        num_envs = max(1, options.units // sum(map(len, load_config([f"env={task}"]).env.teams)))
        measured = rate(task, num_envs, options.threads)
        print(f"{task}, {num_envs} worlds: {describe_rate(measured, 'env steps/s', matmul_gflops())}")


if __name__ == "__main__":
    main()
