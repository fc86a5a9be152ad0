"""Env steps per second of the simulator's kernel on a GPU, with both teams observed and acting at random.

Nothing is copied, and the host waits only at the end of a round. Rewards are left out. `--device cpu` times the same.
"""

import argparse
import statistics
import time

import numpy as np
from simulator import STEPS

from hmp_pl.commands.composition import load_config
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.envs.uhmap.step import STEP, Work

NUM_SHEETS = 7  # each with actions of its own; they take turns


def measure(task: str, num_envs: int, device: str, rounds: int) -> float:
    env = TaskEnv(load_config([f"env={task}"]).env.model_copy(update={"num_envs": num_envs}), device=device)
    sheets, dice, rates = [env.games.new_sheets() for _ in range(NUM_SHEETS)], np.random.default_rng(0), []
    for one in sheets:
        one.actions[:] = dice.integers(env.spec.teams[0].heads[0].size, size=one.actions.shape)
    work = int(STEP | Work.OBSERVE | Work.OBSERVE << 1)
    for _ in range(1 + rounds):  # the first moves the memory to the GPU
        started = time.perf_counter()
        for step in range(STEPS):
            env.games.launch(work, sheets[step % NUM_SHEETS])
        env.games.channel.device.wait()
        rates.append(STEPS * num_envs / (time.perf_counter() - started))
    return statistics.median(rates[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--worlds", type=int, nargs="+", default=[256, 2048, 16_384])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("tasks", nargs="*", default=["uhmap_adversial", "uhmap_huge"])
    options = parser.parse_args()
    print("| Task | Worlds | Env steps/s |\n| --- | ---: | ---: |")
    for task in options.tasks:
        for worlds in options.worlds:
            print(f"| {task} | {worlds} | {measure(task, worlds, options.device, options.rounds):,.0f} |", flush=True)


if __name__ == "__main__":
    main()
