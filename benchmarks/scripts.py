"""The win rate of each script against the standard opponent, on each side of each task that has a reward."""

import argparse

from hmp_pl.commands.composition import group_options, load_config
from hmp_pl.commands.evaluate import evaluate
from hmp_pl.envs.catalogue import describe_env


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("tasks", nargs="*", help="default: every UHMAP task")
    options = parser.parse_args()
    for task in options.tasks or [name for name in group_options("env") if name.startswith("uhmap_")]:
        spec = describe_env(load_config([f"env={task}"]).env)
        for side, scripts in enumerate(() if spec.untrainable else spec.scripts):
            for script in scripts:
                result = evaluate(script, env=task, side=side, episodes=options.episodes)
                rate, (low, high) = result["win_rate"], result["win_rate_interval"]
                print(f"{task:<22}side {side}  {script:<17}{rate:.3f} ({low:.3f} to {high:.3f})", flush=True)


if __name__ == "__main__":
    main()
