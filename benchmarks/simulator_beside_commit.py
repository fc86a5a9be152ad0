"""Prints the simulator's speed and start-up beside an earlier commit's. Needs two idle cores and a few minutes.

Team 0 acts at random against the standard script, and both teams are observed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from beside_commit import ROOT, install
from peer_environment import serve
from simulator import LARGEST, alternate, describe_ratio, overrides_of, timer

from hmp_pl.commands.composition import load_config

UNITS = 10_240  # over all worlds
SERVER = """
import sys, simulator
rate = simulator.timer({!r}, {}, observed=2)
for _ in sys.stdin:
    print("rate", rate(), flush=True)
"""


def seconds_to_first_step(variables: Mapping[str, str]) -> float:
    started = time.perf_counter()
    program = "from hmp_pl.api import make_env; make_env().observe(0)"
    subprocess.run([sys.executable, "-c", program], env=os.environ | variables, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="f57a240")
    parser.add_argument("--installed", type=Path, help="where it is installed; default: outputs/commit_COMMIT")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("tasks", nargs="*", default=["uhmap_adversial", "uhmap_huge", LARGEST])
    options = parser.parse_args()
    installed = (options.installed or ROOT / "outputs" / f"commit_{options.commit}").absolute()
    if not installed.exists():
        install(options.commit, installed)
    then = {"PYTHONPATH": os.pathsep.join(map(str, (installed, ROOT / "benchmarks")))}

    print("| Task | Worlds | Env steps/s | Beside | Ratio | Two threads over one |\n| --- " + "| ---: " * 5 + "|")
    for task in options.tasks:
        worlds = max(2, UNITS // sum(map(len, load_config(overrides_of(task)).env.teams)))
        with serve([sys.executable, "-c", SERVER.format(task, worlds)], then) as earlier:
            timers = {threads: timer(task, worlds, threads, observed=2) for threads in (1, 2)}
            one, two, old = alternate(timers | {0: earlier}, options.rounds).values()
        rates = f"{statistics.median(one):,.0f} | {statistics.median(old):,.0f}"
        print(f"| {task} | {worlds} | {rates} | {describe_ratio(one, old)} | {describe_ratio(two, one)} |", flush=True)

    starts = {"now": lambda: seconds_to_first_step({}), "then": lambda: seconds_to_first_step(then)}
    now, before = map(statistics.median, alternate(starts, options.rounds).values())
    with tempfile.TemporaryDirectory() as empty:
        cold = seconds_to_first_step({"HMP_PL_CACHE_DIR": empty})
    print(f"Seconds to the first observation: {now:.2f}, beside {before:.2f}. With an empty cache: {cold:.1f}")


if __name__ == "__main__":
    main()
