"""Runs the main command for some seeds, and reports its speed, its memory and what it learned. Linux only.

Further arguments are overrides for train.py.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from calibration import describe_rate, matmul_gflops

from hmp_pl.commands.evaluate import evaluate
from hmp_pl.runs.folder import unique_name
from hmp_pl.runs.metrics import read_rows

TRAIN = Path(__file__).parents[1] / "train.py"


def train(folder: Path, overrides: list[str]) -> tuple[float, float]:
    """Seconds from command to exit, and the training process's peak resident MiB."""
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    started = time.perf_counter()
    command = [sys.executable, TRAIN, f"run_dir={folder}", *overrides]
    with subprocess.Popen(command, env=os.environ | offline, stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("training failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def report(folder: Path, overrides: list[str]) -> None:
    before = matmul_gflops()
    seconds, peak = train(folder, overrides)
    gflops = (before + matmul_gflops()) / 2
    rows, result = read_rows(folder / "metrics.jsonl"), evaluate(folder, episodes=1000)
    low, high = result["win_rate_interval"]
    reached = next((f"{row['wall_s']:.0f} s" for row in rows if row.get("eval/win_rate", 0) >= 0.9), "never")
    frozen = statistics.fmean(row["league/frozen_share"] for row in rows)
    print(f"{folder}: {seconds:.0f} s, {peak:.0f} MiB")
    print(f"  {describe_rate(rows[-1]['env_steps'] / seconds, 'env steps/s', gflops)}")
    print(f"  best.ckpt wins {result['win_rate']:.3f} ({low:.3f} to {high:.3f}), return {result['mean_return']:.2f}")
    print(f"  first evaluation at 0.90 or more: {reached}")
    print(f"  league of {rows[-1]['league/size']}, which played {frozen:.0%} of the living agent-steps")
    print(f"  resonance up to {max(row['resonance/eta'] for row in rows):.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="0,1,2")
    parser.add_argument("--folder", type=Path, default=Path("outputs") / f"benchmark_{unique_name()}")
    options, overrides = parser.parse_known_args()
    for seed in options.seeds.split(","):
        report(options.folder / f"seed{seed}", [f"seed={seed}", *overrides])


if __name__ == "__main__":
    main()
