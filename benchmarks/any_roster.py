"""Trains `experiment=any_roster`, and plays it against `lined_attack` on rosters of several sizes.

Further arguments are overrides for the training.
"""

import argparse
import tempfile
from pathlib import Path

from hmp_pl.api import evaluate, train

# Drones, missile cars and laser tanks. Training draws from 6, 10 and 10, so a roster with more of any type is unseen.
ROSTERS = [
    (1, 2, 2),
    (1, 3, 3),
    (2, 4, 4),
    (3, 6, 6),
    (5, 10, 10),
    (0, 11, 1),
    (1, 2, 12),
    (7, 4, 4),
    (2, 12, 6),
    (3, 11, 11),
]


def win_rate(run: Path, counts: tuple[int, int, int]) -> float:
    units = ",".join(
        ",".join([name] * count) for name, count in zip(("drone", "missile", "laser"), counts, strict=True) if count
    )
    overrides = [f"env.teams=[[{units}],[{units}]]"]
    return evaluate(run, opponent="lined_attack", episodes=1000, overrides=overrides)["win_rate"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="4,5", help="the recipe was tuned on 0 to 3, 100 and 101")
    options, overrides = parser.parse_known_args()
    for seed in options.seeds.split(","):
        with tempfile.TemporaryDirectory() as folder:
            quiet = ["threads=1", "logger=none", "trainer.progress_bar=false", f"run_dir={folder}"]
            run = train(["experiment=any_roster", f"seed={seed}", *quiet, *overrides])
            print(f"seed {seed}: {run.env_steps:,} env steps in {run.seconds:.0f} s")
            for counts in ROSTERS:
                print(f"  {sum(counts)} a side, {counts}: {win_rate(run.folder, counts):.3f}", flush=True)


if __name__ == "__main__":
    main()
