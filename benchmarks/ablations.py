"""Trains league training, plain PPO and each ablation on several seeds, and scores their final policies.

It then asks whether league training helps beside older teammates, its own and those of other runs. Finished runs in
the folder are kept, so the benchmark can be continued. Further arguments are overrides for every run.
"""

import argparse
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from hmp_pl.api import evaluate
from hmp_pl.commands import report
from hmp_pl.commands.arguments import make_contest
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.evaluation.contest import held_out_seed, open_for_episodes
from hmp_pl.evaluation.matrix import play_matrix
from hmp_pl.reports.statistics import bootstrap_interval, interquartile_mean
from hmp_pl.runs.checkpoint import LAST, find_checkpoint, read_checkpoint
from hmp_pl.runs.players import find_contestant, load_actor, saved_league
from hmp_pl.system.machine import available_cores

TRAIN = Path(__file__).parents[1] / "train.py"
SHARED = "evaluation.sampled_episodes=0 threads=1 logger=none trainer.progress_bar=false"
ABLATIONS = ("no_league", "no_resonance", "no_hyper_network", "no_dual_clip")
ARMS = {
    "hete_league": "algo=hete_league",
    # Its league keeps older selves for the matrix. They never play, so it trains as plain ppo_ma does.
    "ppo_ma": "algo=ppo_ma league.capacity=4 league.frontier_prob=1",
    **{name: f"experiment={name}" for name in ABLATIONS},
}
COMPARED = ("hete_league", "ppo_ma")


def train(folder: Path, overrides: list[str]) -> None:
    start = [f"resume={folder}"] if (folder / "checkpoints" / LAST).exists() else [f"run_dir={folder}", *overrides]
    subprocess.run([sys.executable, TRAIN, *start], stdout=sys.stderr, check=True)


def spread(values: list[float]) -> str:
    scores = np.array(values)
    low, high = bootstrap_interval(scores)
    return f"{interquartile_mean(scores):.3f} ({low:.3f} to {high:.3f})"


def beside_older_teammates(run: Path, league_of: Path, episodes: int) -> float:
    """The mean of the policy matrix's mixed cells, for the last policy of `run` and another run's members."""
    contest = make_contest(find_contestant(str(find_checkpoint(run, LAST))))
    lender = read_checkpoint(find_checkpoint(league_of, LAST))
    members = saved_league(lender).members[:-1]  # the newest is hardly older than the policy itself
    actors = {member.id: load_actor(lender, member.id).actor for member in members}
    with closing(open_for_episodes(contest.task, episodes)) as env:
        plan = contest.plan(env.spec)
        matrix = play_matrix(Match.on(env), plan, members, actors, team=0, seed=held_out_seed(0), episodes=episodes)
    return statistics.fmean(cell.win_rate for cell in matrix.cells if cell.member is not None and cell.frontier_types)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="0,1,2,3,4,5,6,7")
    parser.add_argument("--folder", type=Path, default=Path("outputs/ablations"))
    parser.add_argument("--jobs", type=int, default=available_cores(), help="runs at once")
    options, overrides = parser.parse_known_args()
    seeds, folder = options.seeds.split(","), options.folder
    with ThreadPoolExecutor(options.jobs) as pool:
        jobs = [
            pool.submit(train, folder / arm / seed, [*SHARED.split(), *own.split(), f"seed={seed}", *overrides])
            for seed in seeds
            for arm, own in ARMS.items()
        ]
    for job in jobs:
        job.result()
    report.run([str(folder), "--threshold=0.9", f"--output={folder / 'curves.png'}"])

    torch.set_num_threads(1)
    print("\n| Last policy | Wins | The worst seed | Against its worst script but `kite` |\n| --- | --- | --- | --- |")
    for arm in ARMS:
        lasts = [find_checkpoint(folder / arm / seed, LAST) for seed in seeds]
        wins = [evaluate(last, episodes=1000)["win_rate"] for last in lasts]
        cards = (evaluate(last, opponent="all", episodes=200)["opponents"] for last in lasts)
        # Nearly every team loses to kite, so it would hide the arms' differences.
        worst = [min(one["win_rate"] for name, one in card.items() if name != "kite") for card in cards]
        print(f"| `{arm}` | {spread(wins)} | {min(wins):.3f} | {spread(worst)} |", flush=True)
    strangers = " | ".join(f"Another seed's `{arm}`" for arm in COMPARED)
    print(f"\n| Last policy | Its older selves | {strangers} |\n| --- | --- | --- | --- |")
    for arm in COMPARED:
        runs = [folder / arm / seed for seed in seeds]
        others = ([folder / lender / seed for seed in [*seeds[1:], seeds[0]]] for lender in COMPARED)
        cells = (
            spread([beside_older_teammates(run, lender, 64) for run, lender in zip(runs, lenders, strict=True)])
            for lenders in (runs, *others)
        )
        print(f"| `{arm}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
