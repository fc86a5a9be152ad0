"""Trains briefly in one process and with each of Ray's modes, and estimates from that what more workers would give.

It moves itself into a network namespace that has only loopback, so it needs Linux. Further arguments are overrides.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from isolation import is_isolated, run_isolated

if __name__ == "__main__" and not is_isolated():
    run_isolated([sys.executable, *sys.argv])  # before the slow imports, which would otherwise be made twice


from hmp_pl.commands.composition import load_config
from hmp_pl.config import Config
from hmp_pl.datamodules.remote.cluster import local_cluster
from hmp_pl.datamodules.remote.payloads import pack, unpack
from hmp_pl.datamodules.remote.playing import join_segments
from hmp_pl.runs.folder import RunFolder
from hmp_pl.runs.metrics import read_rows
from hmp_pl.training.assembly import build_job
from hmp_pl.training.job import run_job
from hmp_pl.training.worlds import open_worlds

QUIET = ("logger=none", "trainer.progress_bar=false", "evaluation.every_env_steps=1e12")
WARM_UP_UPDATES = 3  # in which the workers import torch
LINK_BYTES_PER_SECOND = 10e9 / 8
SLOW_WORLD_STEPS_PER_SECOND = 10


def train(config: Config, folder: Path) -> dict[str, float]:
    """The median of each figure over the updates."""
    run_job(config, RunFolder(folder))
    rows = read_rows(folder / "metrics.jsonl")[WARM_UP_UPDATES:]
    return {key: statistics.median(row[key] for row in rows) for key in rows[0] if key.startswith(("time/", "ray/"))}


def unpacking_seconds(config: Config, folder: Path) -> float:
    """What the learner spends on unpacking and joining one update's segments."""
    with open_worlds(config, folder, threads=1) as worlds:
        job = build_job(config, RunFolder(Path()), worlds.env)
        next(job.data.next_update(), None)
    payload, started = pack(job.data.segments[job.main.team].map(lambda one: one.numpy())), time.process_time()
    for _ in range(10):
        join_segments([unpack(payload)])
    return (time.process_time() - started) / 10


def print_estimate(
    config: Config, local: dict[str, float], worker: dict[str, float], workers: int, unpacking: float
) -> None:
    """An update is a collect, a transfer and a learning step, one after another. Only the first is shared out."""
    steps, measured = config.rollout.steps, config.env_steps_per_update
    learner_per_step = (local["time/learn_s"] + unpacking) / measured
    print("\nEstimate for worker-side mode, with one learner thread and 10 Gbit/s:")
    print("| Each worker has | Workers | Env steps/s | Collecting | Network | Learner |")
    for name, each, collecting in [
        (f"{config.env.num_envs} native worlds", measured, local["time/collect_s"]),
        (f"one world at {SLOW_WORLD_STEPS_PER_SECOND} steps/s", steps, steps / SLOW_WORLD_STEPS_PER_SECOND),
    ]:
        traffic = worker["ray/sent_bytes"] / workers + worker["ray/received_bytes"] * each / measured
        for count in (10, 100, 1000):
            parts = collecting, count * traffic / LINK_BYTES_PER_SECOND, count * each * learner_per_step
            shares = " | ".join(f"{part / sum(parts):.0%}" for part in parts)
            print(f"| {name} | {count:,} | {count * each / sum(parts):,.0f} | {shares} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--updates", type=int, default=20)
    options, overrides = parser.parse_known_args()
    common = [*QUIET, "threads=1", f"max_updates={WARM_UP_UPDATES + options.updates}", *overrides]
    config, results = load_config(common), {}
    with tempfile.TemporaryDirectory() as folder:
        results["local"] = train(config, Path(folder, "local"))
        unpacking = unpacking_seconds(config, Path(folder))
        with local_cluster(options.workers) as address:
            ray = ["rollout=ray", f"rollout.workers={options.workers}", f"rollout.address='{address}'"]
            for mode in ("central", "worker"):
                results[mode] = train(load_config([*common, *ray, f"rollout.mode={mode}"]), Path(folder, mode))

    size = f"{config.env.num_envs} worlds x {config.rollout.steps} steps"
    print(f"{config.env.name}, {size} an update, {options.workers} workers")
    print("| Rollout | Env steps/s | Collect, ms | Learn, ms | Sent, kB | Received, kB | Before LZ4, kB |")
    for name, row in results.items():
        figures = [row["time/env_steps_per_s"], 1e3 * row["time/collect_s"], 1e3 * row["time/learn_s"]]
        figures += [row.get(f"ray/{kind}_bytes", 0) / 1e3 for kind in ("sent", "received", "unpacked")]
        print(f"| {name} | {' | '.join(f'{figure:,.0f}' for figure in figures)} |")
    print(f"Unpacking and joining an update's segments takes the learner {1e3 * unpacking:.0f} ms")
    print_estimate(config, results["local"], results["worker"], options.workers, unpacking)


if __name__ == "__main__":
    main()
