"""Trains `experiment=champion`, and prints its scorecard and how far it can be exploited.

Further arguments are overrides for the training.
"""

import argparse
from pathlib import Path

from hmp_pl.api import evaluate, exploit, train
from hmp_pl.runs.folder import unique_name


def report(folder: Path, overrides: list[str]) -> None:
    run = train(["experiment=champion", "threads=1", "logger=none", f"run_dir={folder / 'run'}", *overrides])
    print(f"{run.folder}: {run.env_steps:,} env steps in {run.seconds:.0f} s", flush=True)
    for way in ("greedy", "sampled"):
        card = evaluate(run.folder, opponent="all", episodes=1000, sample=way == "sampled")["opponents"]
        rates = ", ".join(f"{name} {one['win_rate']:.3f}" for name, one in card.items())
        print(f"  {way}, against {rates}", flush=True)
        found = exploit(run.folder, sample=way == "sampled", threads=1, run_dir=folder / f"exploiters_of_{way}")
        attempts = (f"from {one['start']} {one['win_rate']:.3f}" for one in found["attempts"])
        print(f"    exploiters of {found['exploiter_env_steps']:,} env steps win " + ", ".join(attempts), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="0,1,2", help="the recipe was tuned on 100 to 102")
    parser.add_argument("--folder", type=Path, default=Path("outputs") / f"champion_{unique_name()}")
    options, overrides = parser.parse_known_args()
    for seed in options.seeds.split(","):
        report(options.folder / f"seed{seed}", [f"seed={seed}", "trainer.progress_bar=false", *overrides])


if __name__ == "__main__":
    main()
