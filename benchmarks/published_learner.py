"""Speed and memory of one full-batch learner pass of the published network, on one core. Linux only."""

import statistics
import time
from pathlib import Path

import torch

from hmp_pl.commands.composition import load_config
from hmp_pl.datamodules.rollout.plans import NetworkPlayer
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.league.lineups import Casting
from hmp_pl.league.members import Member
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training.assembly import build_job


def memory_mib(field: str) -> float:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) / 1024


def main() -> None:
    torch.set_num_threads(1)
    config = load_config(["experiment=published"])
    job = build_job(config, RunFolder(Path()), TaskEnv(config.env))
    data, module = job.data, job.main
    # A full league, so that the batch holds as many distinct contexts as a real run's.
    members = [Member(number, number / 5, 0) for number in range(1, config.league.capacity + 1)]
    frozen = {member.id: NetworkPlayer(module.policy.actor, greedy=True) for member in members}
    casting = Casting.spread().beside(members, config.league, module.spec.num_types)
    data.plan = data.plan.with_team(0, players={**data.plan.teams[0].players, **frozen}, casting=casting)
    while (first := next(data.next_update(), None)) is None:
        module.policy.update_statistics(module.batch.observation)

    batch, optimizers = first[1], module.make_optimizers()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, seconds = memory_mib("VmRSS"), []
    for _ in range(6):
        started = time.perf_counter()
        module.step(batch, optimizers)
        seconds.append(time.perf_counter() - started)
    growth = memory_mib("VmHWM") - before
    stored = sum(block.nbytes for block in batch.observation.blocks.values()) / 2**20

    print(f"batch: {len(batch):,} env steps, {len(batch.context.table)} contexts")
    print(f"{batch.learning.numel() / statistics.median(seconds[1:]):,.0f} agent-steps/s")
    print(f"per 1,000 env steps: {growth / len(batch) * 1000:.1f} MiB of peak growth during the passes, ", end="")
    print(f"and {stored / len(batch) * 1000:.1f} MiB of stored observations")


if __name__ == "__main__":
    main()
