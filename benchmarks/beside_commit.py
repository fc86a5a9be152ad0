"""Prints the ratios of the main command's speed to an earlier commit's. Needs two idle cores and about ten minutes.

Further arguments are overrides for every run.
"""

import argparse
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, NamedTuple

from hmp_pl.runs.metrics import read_rows

ROOT = Path(__file__).parents[1]
# So that league members play in a short run, as they do in most of a whole one.
SHORT = "league.exclude_zero=false", "logger.matrix_episodes=0"
TRAIN = "from hmp_pl.commands.main import train; train()"  # train.py would refuse the earlier commit
TO_WIN = "time_to_win"
SPEED_TARGET, TIME_TARGET = 1.0, 0.8  # at least and at most, as ratios to the earlier commit


class Case(NamedTuple):
    overrides: list[str]
    env_steps: int


CASES = {
    "main": Case([], 368_640),
    "self_play": Case(["opponent=self_play"], 245_760),
    "general": Case(["model=general"], 122_880),
    "recurrent": Case(["model=recurrent"], 122_880),
    "qmix": Case(["algo=qmix"], 122_880),
}


def install(commit: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as source:
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", folder, source], check=True)


class Run(NamedTuple):
    speed: float  # env steps a second of training, with its evaluations and checkpoints
    other_seconds: float  # starting and closing
    mib: float  # the trainer's largest resident memory


def start(folder: str, overrides: list[str], installed: Path | None, output: IO[str]) -> subprocess.Popen[bytes]:
    variables = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    variables |= {"PYTHONPATH": str(installed)} if installed else {}
    command = [sys.executable, "-c", TRAIN, f"run_dir={folder}", *overrides]
    return subprocess.Popen(command, env=os.environ | variables, stdout=output, stderr=output)


def require_success(process: subprocess.Popen[bytes], output: IO[str]) -> None:
    if process.returncode:
        output.seek(0)
        sys.exit(f"{process.args} failed:\n{output.read()}")


def seconds_to_win(overrides: list[str], installed: Path | None = None) -> float:
    """From the command to its first evaluation of 0.90 or more, when the run is ended. Infinite if there is none."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        launched, metrics = time.perf_counter(), Path(folder, "metrics.jsonl")
        with start(folder, overrides, installed, output) as process:
            while process.poll() is None:
                time.sleep(0.25)
                rates = re.findall(r'"eval/win_rate": ([\d.]+),', metrics.read_text()) if metrics.exists() else []
                if any(float(rate) >= 0.9 for rate in rates):
                    seconds = time.perf_counter() - launched
                    process.terminate()
                    return seconds
        require_success(process, output)
    return math.inf


def report_time_to_win(seeds: list[int], overrides: list[str], installed: Path) -> None:
    runs = ([f"seed={seed}", "threads=2", *overrides] for seed in seeds)
    old, new = zip(*((seconds_to_win(one, installed), seconds_to_win(one)) for one in runs), strict=True)
    for name, times in (("then", old), ("now", new)):
        print(f"Seconds to 0.90 {name}: {', '.join(f'{one:.1f}' for one in times)}")
    print(f"Ratio of the medians: {statistics.median(new) / statistics.median(old):.2f}; the target is {TIME_TARGET}")


def run(overrides: list[str], installed: Path | None = None) -> Run:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = start(folder, overrides, installed, output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        require_success(process, output)
        last = read_rows(Path(folder, "metrics.jsonl"))[-1]
    mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(last["env_steps"] / last["wall_s"], seconds - last["wall_s"], mib)


def report(name: str, pairs: list[tuple[Run, Run]]) -> None:
    ratios = [new.speed / old.speed for old, new in pairs]
    old, new = (Run(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*pairs, strict=True))
    print(
        f"| {name} | {statistics.median(ratios):.2f} | {SPEED_TARGET} | {' '.join(f'{one:.2f}' for one in ratios)} "
        f"| {new.speed:,.0f} / {old.speed:,.0f} | {new.other_seconds:.1f} / {old.other_seconds:.1f} | {new.mib:.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="f57a240")
    parser.add_argument("--installed", type=Path, help="where it is installed; default: outputs/commit_COMMIT")
    parser.add_argument("--cases", default=",".join([*CASES, TO_WIN]))
    parser.add_argument("--pairs", type=int, default=3, help="of runs for each speed; default: %(default)s")
    parser.add_argument("--seeds", default="10,11,12,13,14", help="for the time to win; default: %(default)s")
    options, overrides = parser.parse_known_args()
    if unknown := set(options.cases.split(",")) - {*CASES, TO_WIN}:
        parser.error(f"there is no case {min(unknown)}; choose from {', '.join(CASES)}, {TO_WIN}")
    installed = (options.installed or ROOT / "outputs" / f"commit_{options.commit}").absolute()
    if not installed.exists():
        install(options.commit, installed)
    print("| Case | Ratio | Target | Each pair | Env steps/s | Seconds to start and close | MiB |")
    print("| --- " * 7 + "|")
    for name in options.cases.split(","):
        if name == TO_WIN:
            report_time_to_win(list(map(int, options.seeds.split(","))), overrides, installed)
            continue
        case, pairs = CASES[name], []
        for seed in range(options.pairs):
            given = [*SHORT, "threads=1", f"seed={seed}", f"max_env_steps={case.env_steps}", *case.overrides]
            pairs.append((run([*given, *overrides], installed), run([*given, *overrides])))
        report(f"`{' '.join(case.overrides)}`" if case.overrides else "The main command", pairs)


if __name__ == "__main__":
    main()
