"""Measures training on this machine's GPU beside the targets. It takes about half an hour, mostly to compile.

Further arguments are overrides for every run, so `trainer=cpu --cases main` tries the script without a GPU.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

LARGE = ["experiment=large_batch"]
CASES = {
    "main": ([], 400_000),
    "large": (LARGE, 3_000_000),
    "self_play": ([*LARGE, "opponent=self_play"], 2_000_000),
    "recurrent": ([*LARGE, "model=recurrent"], 1_000_000),
    "qmix": ([*LARGE, "algo=qmix"], 500_000),
    "huge": ([*LARGE, "env=uhmap_huge"], 300_000),
}
# Runs each job of its arguments, and prints the rows of their metrics.
JOBS = """
import json, sys, tempfile, torch
from pytorch_lightning import Callback
from hmp_pl.api import train

class Memory(Callback):
    def on_train_epoch_end(self, trainer, module):
        module.log("gpu_mib", torch.cuda.memory_reserved() / 2**20)

for overrides in map(json.loads, sys.argv[1:]):
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(train([*overrides, f"run_dir={folder}"], callbacks=[Memory()]).metrics), flush=True)
"""


def run(jobs: list[list[str]], cache: str) -> list[list[dict]]:
    command = [sys.executable, "-c", JOBS, *map(json.dumps, jobs)]
    caches = dict.fromkeys(("HMP_PL_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"), cache)
    output = subprocess.check_output(command, env=os.environ | caches, text=True)
    return list(map(json.loads, output.splitlines()))


def speed(rows: list[dict]) -> float:
    """Over the second half of the run, with its evaluations and checkpoints."""
    first, last = rows[len(rows) // 2], rows[-1]
    return (last["env_steps"] - first["env_steps"]) / (last["wall_s"] - first["wall_s"])


def seconds_to_win(rows: list[dict]) -> float:
    return next((row["wall_s"] for row in rows if row.get("eval/win_rate", 0) >= 0.9), float("inf"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", default=",".join(["start", "seeds", *CASES]))
    parser.add_argument("--updates", type=int, default=100, help="of each run whose speed is measured")
    parser.add_argument("--seeds", type=int, default=10)
    options, overrides = parser.parse_known_args()

    def job(*own: str) -> list[str]:
        values = dict(one.split("=", 1) for one in ("trainer=gpu", "logger=none", *own, *overrides))
        return [f"{key}={value}" for key, value in values.items()]

    with tempfile.TemporaryDirectory() as cache:
        for name in options.cases.split(","):
            if name == "start":
                for kind, target in ("cold", 90), ("warm", 15):
                    started = time.perf_counter()
                    run([job("max_updates=2")], cache)
                    print(
                        f"Start-up, {kind}: {time.perf_counter() - started:.0f} s; the target is {target}", flush=True
                    )
            elif name == "seeds":
                # The first job compiles for the others, as in a sweep.
                _, *runs = run([job("max_updates=30"), *(job(f"seed={seed}") for seed in range(options.seeds))], cache)
                print(f"Median seconds to 0.90: {statistics.median(map(seconds_to_win, runs)):.1f}; the target is 3")
                print(f"Worst last win rate: {min(rows[-1]['eval/win_rate'] for rows in runs):.3f}; the target is 0.97")
            else:
                own, target = CASES[name]
                (rows,) = run([job(*own, f"max_updates={options.updates}")], cache)
                eager = [key for key in ("worlds", "collect", "learning") if not rows[-1].get(f"fast_path/{key}")]
                print(
                    f"{name}: {speed(rows):,.0f} env steps/s; the target is {target:,}. Torch holds "
                    f"{rows[len(rows) // 2]['gpu_mib']:,.0f} MiB halfway and {rows[-1]['gpu_mib']:,.0f} at the end. "
                    f"Not on the fast path: {', '.join(eager) or 'nothing'}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
