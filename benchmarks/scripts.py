"""The win rate of each script against LinedAttack, on each task."""

import argparse

from hmp_pl.commands.composition import group_options
from hmp_pl.commands.evaluate import evaluate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    episodes = parser.parse_args().episodes
    for task in group_options("env"):
        for script in group_options("opponent"):
            result = evaluate(script, opponent="lined_attack", env=task, episodes=episodes)
            low, high = result["win_rate_interval"]
            print(f"{task:<20}{script:<14}{result['win_rate']:.3f} ({low:.3f} to {high:.3f})", flush=True)


if __name__ == "__main__":
    main()
