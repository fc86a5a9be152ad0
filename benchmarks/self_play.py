"""Checks that default self-play keeps gaining on its past selves, and computes its NashConv on Kuhn poker.

Further arguments are overrides for the battle's run.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from hmp_pl.api import evaluate, exploit, train

QUIET = "threads=1", "logger=none", "trainer.progress_bar=false"
TENTHS = "checkpoint.keep_every_env_steps='${share_of:${horizon_env_steps},0.1}'"


def battle(folder: Path, overrides: list[str]) -> str:
    train(["opponent=self_play", TENTHS, *QUIET, f"run_dir={folder}", *overrides])
    *snapshots, last = sorted(folder.glob("checkpoints/update-*.ckpt"))
    lines = []
    for way in ("greedy", "sampled"):
        score = partial(evaluate, last, episodes=400, sample=way == "sampled")
        rates = ", ".join(f"{score(opponent=str(one))['win_rate']:.2f}" for one in snapshots)
        worst = min(one["win_rate"] for name, one in score(opponent="all")["opponents"].items() if name != "kite")
        lines.append(f"{way}, against each tenth of the run {rates}; worst script but kite {worst:.2f}")
    return "\n  and ".join(lines)


def poker(folder: Path, seed: str) -> str:
    train(["env=kuhn_poker", f"seed={seed}", *QUIET, f"run_dir={folder}"])
    return f"{exploit(folder, exact=True, sample=True)['nash_conv']:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="0,1,2", help="the defaults were tuned on 100 to 103")
    options, overrides = parser.parse_known_args()
    for seed in options.seeds.split(","):
        with tempfile.TemporaryDirectory() as folder:
            print(f"seed {seed}: wins {battle(Path(folder, 'battle'), [f'seed={seed}', *overrides])}", flush=True)
            print(f"seed {seed}: NashConv {poker(Path(folder, 'poker'), seed)}", flush=True)


if __name__ == "__main__":
    main()
