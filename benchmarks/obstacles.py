"""Times what twenty obstacles add to a step, or trains on uhmap_cover and then takes the cover away."""

import argparse
import statistics
import tempfile
import time

import simulator

from hmp_pl.api import evaluate, train

EPISODES, WORLDS = 1000, 512
WITHOUT_COVER = {
    "as trained": [],
    "no obstacles": ["env.obstacles=null"],
    "they block only driving": [f"env.obstacles.{name}.blocks=[driving]" for name in ("wall", "rock")],
}


def _scattered(half: int) -> list[str]:
    area = f"area:[{-half},{-half},{half},{half}]"
    return [
        f"env.obstacles.rock={{shape:round,radius:[150,350],count:12,{area}}}",
        f"env.obstacles.wall={{shape:box,length:[600,1200],width:150,yaw:[0,180],count:8,{area}}}",
    ]


def cost(options: argparse.Namespace) -> None:
    layouts = {"none": [], "over the whole field": _scattered(9000), "packed round the fight": _scattered(4000)}
    simulator.BATTLES |= {name: ["env=uhmap_adversial", *overrides] for name, overrides in layouts.items()}
    rates = simulator.alternate({name: simulator.timer(name, WORLDS) for name in layouts}, options.rounds)
    for name, own in rates.items():
        ratio = simulator.describe_ratio(rates["none"], own)
        print(f"{name}: {statistics.median(own):,.0f} env steps/s, at {ratio} times the cost")


def cover(options: argparse.Namespace) -> None:
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            started, quiet = time.process_time(), ["threads=1", "logger=none", "trainer.progress_bar=false"]
            run = train(["env=uhmap_cover", f"seed={seed}", f"run_dir={folder}", *quiet])
            print(f"seed {seed}: {run.env_steps:,} env steps in {time.process_time() - started:.0f} s")
            for name, overrides in WITHOUT_COVER.items():
                result = evaluate(run.folder, overrides=overrides, episodes=EPISODES)
                print(f"  {name}: wins {result['win_rate']:.3f} in {result['mean_length']:.0f} steps", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (cost, cover)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seeds", type=lambda text: list(map(int, text.split(","))), default="0,1,2")
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
