"""Times our simulator beside JaxMARL's SMAX and MAgent2, and our trainer beside BenchMARL's MAPPO. Linux only.

Everything runs on one core, and no start-up is timed. pip installs the peers into a separate environment.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import simulator
from calibration import matmul_gflops

from hmp_pl.commands.composition import load_config
from hmp_pl.config import Config
from hmp_pl.runs.folder import RunFolder
from hmp_pl.runs.metrics import read_rows
from hmp_pl.training.job import run_job

ROOT = Path(__file__).parents[1]
PROGRAMS = ROOT / "benchmarks" / "peer_programs"
BATCHES = (128, 512, 2048)  # each simulator is credited with its best
SPREAD = (
    "env=simple_spread env.workers=0 threads=1 logger=none trainer.progress_bar=false "
    "evaluation.every_env_steps=1e12 evaluation.episodes=1 algo.min_valid_fraction=0"
)
TARGET_RETURN = -22.0
WINDOW = 5  # updates, of about 40 episodes each


class Peers:
    def __init__(self, environment: Path) -> None:
        self.python = environment / "bin" / "python"
        if not self.python.exists():
            subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        wanted = ["--constraint", ROOT / "constraints.txt", "--requirement", PROGRAMS / "requirements.txt"]
        subprocess.run([self.python, "-m", "pip", "install", "--quiet", *wanted], check=True)

    def run(self, program: str, argument: object) -> Any:
        command = [self.python, PROGRAMS / f"{program}.py", json.dumps(argument)]
        settings = {"OMP_NUM_THREADS": "1", "JAX_PLATFORMS": "cpu"}
        printed = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE, check=True).stdout
        return json.loads(printed.splitlines()[-1])


def compare_simulators(peers: Peers) -> None:
    def show(name: str, units: int, worlds: int, rate: float) -> None:
        print(f"| {name} | {units} | {worlds} | {rate:,.0f} |", flush=True)

    print("| Simulator | Units | Worlds | Env steps/s |\n| --- | --- | --- | --- |")
    smax, worlds = max((peers.run("smax", worlds), worlds) for worlds in BATCHES)
    show("SMAX", 20, worlds, smax)
    ours, worlds = max((simulator.rate(["env=uhmap_adversial"], worlds), worlds) for worlds in BATCHES)
    show("uhmap_adversial", 20, worlds, ours)
    for map_size in (36, 112):  # as near as its armies come to 50 and 500 a side
        measured = peers.run("magent_battle", map_size)
        show("MAgent2", measured["units"], 1, measured["rate"])
    show("uhmap_huge", 100, 100, simulator.rate(["env=uhmap_huge"], 100))
    show(simulator.LARGEST, 1000, 10, simulator.rate(simulator.BATTLES[simulator.LARGEST], 10))
    print(f"At 10 v 10 we are {ours / smax:.1f} times as fast as SMAX\n")


def train_ours(config: Config) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        run_job(config, RunFolder(Path(folder)))
        rows = read_rows(Path(folder, "metrics.jsonl"))
    return {"returns": [row["train/return"] for row in rows], "seconds": [row["wall_s"] for row in rows]}


def train_mappo(config: Config, peers: Peers) -> dict[str, Any]:
    settings = config.algo.model_dump() | config.model.model_dump()
    sizes = {"worlds": config.env.num_envs, "env_steps_per_update": config.env_steps_per_update}
    return peers.run("mappo", settings | sizes | {"updates": config.max_updates, "seed": config.seed})


def compare_trainers(peers: Peers, seeds: list[str], updates: int) -> None:
    print(f"| Trainer | Seed | Env steps/s | Seconds to {TARGET_RETURN:.0f} | Last return |\n" + "| --- " * 5 + "|")
    for seed in seeds:
        config = load_config([*SPREAD.split(), f"seed={seed}", f"max_updates={updates}"])
        for name, run in {"hmp_pl": train_ours(config), "BenchMARL": train_mappo(config, peers)}.items():
            means = {end: statistics.fmean(run["returns"][end - WINDOW : end]) for end in range(WINDOW, updates + 1)}
            seconds = run["seconds"]
            reached = next((f"{seconds[end - 1]:.0f}" for end, mean in means.items() if mean >= TARGET_RETURN), "never")
            rate = (updates - 1) * config.env_steps_per_update / (seconds[-1] - seconds[0])  # our first makes no pass
            print(f"| {name} | {seed} | {rate:,.0f} | {reached} | {means[updates]:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["simulators", "trainers"])
    parser.add_argument("--environment", type=Path, default=ROOT / "outputs" / "peers")
    parser.add_argument("--seeds", default="0,1,2")
    parser.add_argument("--updates", type=int, default=50)
    options = parser.parse_args()
    peers = Peers(options.environment)
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # the peers inherit it; JAX has no setting for its threads
    print(f"{matmul_gflops():.0f} GFLOP/s")
    if options.only != "trainers":
        compare_simulators(peers)
    if options.only != "simulators":
        compare_trainers(peers, options.seeds.split(","), options.updates)


if __name__ == "__main__":
    main()
