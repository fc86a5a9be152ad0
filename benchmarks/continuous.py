"""Trains with continuous actions, and prints each seed's greedy return beside that of random play."""

import argparse
import tempfile
import time

from hmp_pl.api import evaluate, train

CASES = [
    "env=gymnasium env.id=Pendulum-v1",
    "env=pendulum",
    *(f"env=gymnasium env.id=Pendulum-v1 algo={name} horizon_env_steps=40960" for name in ("masac", "maddpg")),
    "env=simple_spread env.kwargs.continuous_actions=true",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help="each is the overrides of one command, in quotes")
    parser.add_argument("--seeds", default="0,1,2", help="the preset was tuned on 100")
    parser.add_argument("--episodes", type=int, default=100)
    options = parser.parse_args()
    for case in options.cases:
        for place, seed in enumerate(options.seeds.split(",")):
            with tempfile.TemporaryDirectory() as folder:
                quiet = ["threads=1", "logger=none", "trainer.progress_bar=false"]
                started = time.process_time()
                train([*case.split(), *quiet, f"seed={seed}", f"run_dir={folder}"])
                seconds = time.process_time() - started
                if place == 0:
                    score = evaluate("random", env=folder, episodes=options.episodes)["mean_return"]
                    print(f"{case}, random play: {score:.1f}")
                score = evaluate(folder, episodes=options.episodes)["mean_return"]
                print(f"{case} seed={seed}: {score:.1f}, after {seconds:.0f} CPU seconds", flush=True)


if __name__ == "__main__":
    main()
