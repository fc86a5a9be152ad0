"""Trains on the diagnostic games, and prints the last policy's return for each seed."""

import argparse
import tempfile

from hmp_pl.api import evaluate, train

CASES = [
    *(f"env=two_step algo={name}" for name in ("vdn", "qmix", "qplex")),
    "env=math_game",
    "env=math_game experiment=no_resonance",
    *(f"env=agreement algo={name}" for name in ("mat", "mappo")),
]


def last_return(overrides: list[str]) -> tuple[float, float]:
    """And the seconds that training took. Play is greedy, unless the game calls for a random choice."""
    with tempfile.TemporaryDirectory() as folder:
        run = train([*overrides, "threads=1", "logger=none", "trainer.progress_bar=false", f"run_dir={folder}"])
        last, sample = run.folder / "checkpoints" / "last.ckpt", run.config.env.name == "agreement"
        return evaluate(last, episodes=4000, sample=sample)["mean_return"], run.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="0,1,2,3,4", help="the presets were tuned on 100")
    parser.add_argument("cases", nargs="*", default=CASES, help="each is the overrides of one command, in quotes")
    options = parser.parse_args()
    seeds = options.seeds.split(",")
    for case in options.cases:
        returns, seconds = zip(*(last_return([*case.split(), f"seed={seed}"]) for seed in seeds), strict=True)
        print(f"{case}: {', '.join(f'{one:.2f}' for one in returns)}; at most {max(seconds):.0f} s", flush=True)


if __name__ == "__main__":
    main()
