"""Trains each model option briefly on one core, and plays it and the random team against the same script."""

import argparse
import tempfile
import time
from pathlib import Path

from hmp_pl.api import evaluate
from hmp_pl.commands.composition import load_config
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training.job import run_job

TASK = "uhmap_large_scale"
OPTIONS = ["model=general", "model=concentration", "model=division_tree", "model=recurrent", "algo=prioritised_league"]


def train(option: str, folder: Path, arguments: argparse.Namespace) -> float:
    """Returns the CPU seconds that it took."""
    env_steps = arguments.env_steps
    game = [f"env={TASK}", f"env.num_envs={arguments.worlds}", f"opponent={arguments.opponent}"]
    run = [option, *game, f"seed={arguments.seed}", f"horizon_env_steps={env_steps}"]
    quiet = ["threads=1", "logger=none", "trainer.progress_bar=false"]
    # Enough evaluations to fill the league. The usual number would take longer than so short a training.
    evaluation = [f"evaluation.every_env_steps={env_steps // 5}", "evaluation.episodes=32"]
    started = time.process_time()
    run_job(load_config([*run, *quiet, *evaluation, "evaluation.sampled_episodes=0"]), RunFolder(folder))
    return time.process_time() - started


def report(name: str, player: str | Path, arguments: argparse.Namespace, cost: str = "") -> None:
    result = evaluate(player, opponent=arguments.opponent, env=TASK, episodes=arguments.episodes)
    wins = "{:.1%} ({:.1%} to {:.1%})".format(result["win_rate"], *result["win_rate_interval"])
    returns = "{:.2f} ({:.2f} to {:.2f})".format(result["mean_return"], *result["mean_return_interval"])
    print(f"| {name} | {wins} | {returns} | {cost} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("options", nargs="*", default=OPTIONS, help="one override for each run")
    parser.add_argument("--opponent", default="random")
    parser.add_argument("--worlds", type=int, default=64)
    parser.add_argument("--env-steps", type=int, default=409_600)
    parser.add_argument("--episodes", type=int, default=256)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| Player | Win rate | Return | CPU seconds |\n| --- | --- | --- | --- |")
    report("The random team", "random", arguments)
    for option in arguments.options:
        with tempfile.TemporaryDirectory() as folder:
            seconds = train(option, Path(folder), arguments)
            report(f"`{option}`", Path(folder, "checkpoints", "last.ckpt"), arguments, f"{seconds:.0f}")


if __name__ == "__main__":
    main()
