"""Env steps per second of the native simulator, with the standard opponents and one team's observations."""

import argparse
import statistics
import time
from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

import numpy as np

from hmp_pl.commands.composition import group_options, load_config
from hmp_pl.envs.protocol import TeamActions
from hmp_pl.envs.uhmap.env import TaskEnv

Key = TypeVar("Key", bound=Hashable)
Timer = Callable[[], float]  # plays for a moment, and gives the env steps per second

STEPS = 150  # per timing; long enough to span whole episodes

# The units of uhmap_huge in the same arena, so they stand in more and closer rows. Every tenth is a drone, as there.
_ROSTER = ",".join("drone" if index % 10 == 0 else "missile" if index % 2 else "laser" for index in range(500))
_ROWS = ["env.spawn.line_size=500", "env.spawn.rows=20", "env.spawn.spacing=250"]
LARGEST = "500v500"
BATTLES = {LARGEST: ["env=uhmap_huge", f"env.teams=[[{_ROSTER}],[{_ROSTER}]]", *_ROWS]}


def overrides_of(task: str) -> list[str]:
    return BATTLES.get(task, [f"env={task}"])


def timer(task: str, num_envs: int, threads: int = 1, observed: int = 1) -> Timer:
    """Team 0 acts at random, which keeps most units moving. One thread is timed by its CPU time."""
    clock = time.thread_time if threads == 1 else time.perf_counter
    env = TaskEnv(load_config([*overrides_of(task), f"env.num_envs={num_envs}"]).env, threads=threads)
    spec = env.spec.teams[0]
    actions = np.random.default_rng(0).integers(spec.heads[0].size, size=(STEPS, num_envs, spec.num_agents, 1))
    others = [TeamActions(scripted={names[0]: np.ones(num_envs, bool)}) for names in env.spec.scripts[1:]]

    def rate() -> float:
        started = clock()
        for chosen in actions:
            for team in range(min(observed, len(env.spec.teams))):
                env.observe(team)
            env.step([TeamActions(chosen), *others])
        return STEPS * num_envs / (clock() - started)

    return rate


def alternate(timers: Mapping[Key, Timer], rounds: int) -> dict[Key, list[float]]:
    """They take turns, so that all meet the same moods of the machine. A first round warms them up."""
    timings = [[rate() for rate in timers.values()] for _ in range(1 + rounds)]
    return dict(zip(timers, map(list, zip(*timings[1:], strict=True)), strict=True))


def describe_ratio(these: list[float], those: list[float], factor: float = 1) -> str:
    """The median over the rounds, and the range."""
    ratios = [factor * this / that for this, that in zip(these, those, strict=True)]
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def describe_growth(at_50: list[float], at_500: list[float]) -> str:
    return f"A unit at 500 v 500 costs {describe_ratio(at_50, at_500, 1 / 10)} times one at 50 v 50"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=10_240, help="over all worlds; the default is 512 of 10 v 10")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("tasks", nargs="*", help=f"default: every UHMAP task, and {LARGEST}")
    options = parser.parse_args()
    tasks = options.tasks or [*(name for name in group_options("env") if name.startswith("uhmap_")), *BATTLES]
    units = {task: sum(map(len, load_config(overrides_of(task)).env.teams)) for task in tasks}
    worlds = {task: max(1, options.units // count) for task, count in units.items()}
    rates = alternate({task: timer(task, worlds[task], options.threads) for task in tasks}, options.rounds)
    print("| Task | Worlds | Env steps/s | ns a unit |\n| --- | ---: | ---: | ---: |")
    for task in tasks:
        rate = statistics.median(rates[task])
        print(f"| {task} | {worlds[task]} | {rate:,.0f} | {1e9 / rate / units[task]:,.0f} |")
    if {"uhmap_huge", LARGEST} <= rates.keys():
        print(describe_growth(rates["uhmap_huge"], rates[LARGEST]))


if __name__ == "__main__":
    main()
