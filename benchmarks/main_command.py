"""Runs the main command for some seeds, and reports its speed, its memory and what it learned. Linux only.

Further arguments are overrides for train.py.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hmp_pl.commands.evaluate import evaluate
from hmp_pl.runs.folder import unique_name
from hmp_pl.runs.metrics import read_rows

TRAIN = Path(__file__).parents[1] / "train.py"


@dataclass
class Usage:
    seconds: float = 0  # from command to exit
    first_update: float = 0  # seconds from the command
    resident: list[float] = field(default_factory=list)  # MiB, on every second from the first update


def resident_mib(pid: int) -> float:
    """With the processes that it started, such as W&B's."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = [
            child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
        ]
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20 + sum(resident_mib(int(child)) for child in children)


def train(folder: Path, overrides: list[str]) -> Usage:
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    usage, metrics, started = Usage(), folder / "metrics.jsonl", time.perf_counter()
    command = [sys.executable, TRAIN, f"run_dir={folder}", *overrides]
    with subprocess.Popen(command, env=os.environ | offline, stdout=sys.stderr) as process:
        while process.poll() is None and not (metrics.exists() and metrics.stat().st_size):
            time.sleep(0.05)
        usage.first_update = time.perf_counter() - started
        while process.poll() is None:
            usage.resident.append(resident_mib(process.pid))
            time.sleep(1)
    if process.returncode:
        sys.exit("training failed")
    usage.seconds = time.perf_counter() - started
    return usage


def report(folder: Path, overrides: list[str]) -> None:
    usage = train(folder, overrides)
    rows, card = read_rows(folder / "metrics.jsonl"), evaluate(folder, opponent="all", episodes=1000)["opponents"]
    result = card["lined_attack"]
    low, high = result["win_rate_interval"]
    start_up = usage.first_update - rows[0]["wall_s"]
    good = (row for row in rows if row.get("eval/win_rate", 0) >= 0.9)
    reached = next((f"{start_up + row['wall_s']:.0f} s, {row['env_steps']:,} env steps" for row in good), "never")
    frozen = statistics.fmean(row["league/frozen_share"] for row in rows)
    sixths = [f"{np.median(part):.0f}" for part in np.array_split(usage.resident, 6) if len(part)]
    print(f"{folder}: {rows[-1]['env_steps']:,} env steps in {usage.seconds:.0f} s")
    print(f"  first update after {usage.first_update:.1f} s")
    print(f"  {rows[-1]['env_steps'] / rows[-1]['wall_s']:,.0f} env steps/s, evaluation included")
    print(f"  at most {max(usage.resident):.0f} MiB; the median of each sixth of the run: {', '.join(sixths)}")
    print(f"  best.ckpt wins {result['win_rate']:.3f} ({low:.3f} to {high:.3f}), return {result['mean_return']:.2f}")
    print("  greedy, against " + ", ".join(f"{script} {one['win_rate']:.3f}" for script, one in card.items()))
    print(f"  first evaluation at 0.90 or more: {reached}")
    print(f"  league of {rows[-1]['league/size']}, which played {frozen:.0%} of the living agent-steps")
    print(f"  resonance up to {max(row.get('resonance/eta', 0) for row in rows):.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="10,11,12,13,14", help="the defaults were tuned on 0 to 9 and 100 to 105")
    parser.add_argument("--folder", type=Path, default=Path("outputs") / f"benchmark_{unique_name()}")
    options, overrides = parser.parse_known_args()
    for seed in options.seeds.split(","):
        report(options.folder / f"seed{seed}", [f"seed={seed}", *overrides])


if __name__ == "__main__":
    main()
