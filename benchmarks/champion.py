"""Trains `experiment=champion`, and prints its scorecard and how far it can be exploited.

Further arguments are overrides for the training.
"""

import argparse
from pathlib import Path

from hmp_pl.api import evaluate, exploit, train
from hmp_pl.commands.exploit import DEFAULT_ENV_STEPS
from hmp_pl.runs.folder import unique_name

PLAYERS = ("former_champion", "hit_and_run")


def report(folder: Path, overrides: list[str], *, exploiter_env_steps: int) -> None:
    run = train(["experiment=champion", "logger=none", f"run_dir={folder / 'run'}", *overrides])
    print(f"{run.folder}: {run.env_steps:,} env steps in {run.seconds:.0f} s", flush=True)
    card = evaluate(run.folder, opponent="all", episodes=1000, sample=True)["opponents"]
    if run.config.env.name == "uhmap_adversial":
        card |= {name: evaluate(run.folder, opponent=name, episodes=1000, sample=True) for name in PLAYERS}
    print("  against " + ", ".join(f"{name} {one['win_rate']:.3f}" for name, one in card.items()), flush=True)
    if exploiter_env_steps:
        found = exploit(
            run.folder, env_steps=exploiter_env_steps, sample=True, side_by_side=True, run_dir=folder / "exploiters"
        )
        attempts = (f"from {one['start']} {one['win_rate']:.3f}" for one in found["attempts"])
        print(f"  exploiters of {found['exploiter_env_steps']:,} env steps win " + ", ".join(attempts), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="1,2,3", help="the recipe was tuned on 0 and 100 to 102")
    parser.add_argument("--exploiter-env-steps", type=int, default=DEFAULT_ENV_STEPS, help="0 trains none")
    parser.add_argument("--folder", type=Path, default=Path("outputs") / f"champion_{unique_name()}")
    options, overrides = parser.parse_known_args()
    for seed in options.seeds.split(","):
        own = [f"seed={seed}", "trainer.progress_bar=false", *overrides]
        report(options.folder / f"seed{seed}", own, exploiter_env_steps=options.exploiter_env_steps)


if __name__ == "__main__":
    main()
