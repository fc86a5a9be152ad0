"""The realm's speed with every observation written, its memory over a long run, and how long scripts live in it."""

import argparse
import resource
import statistics
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from hmp_pl.api import TeamActions, evaluate, make_env

TICKS = 200  # per timing


def orders_for(env, script: str) -> list[list[TeamActions]]:
    """For each tick of a timing. Random ones are drawn beforehand, so that only the simulator is timed."""
    teams = env.spec.teams
    if script != "random":
        return [[TeamActions(scripted={script: np.ones(env.num_envs, bool)})] * len(teams)] * TICKS
    shape = (TICKS, len(teams), env.num_envs, teams[0].num_agents, 3)
    return [list(map(TeamActions, tick)) for tick in np.random.default_rng(0).integers(teams[0].head_sizes, size=shape)]


def speed(script: str, num_envs: int) -> str:
    """Only the living count as agent-steps."""
    with closing(make_env(["env=realm", f"env.num_envs={num_envs}"])) as env:
        env.reset(seed=0)
        orders, rates = orders_for(env, script), []
        for _ in range(6):
            started, agent_steps = time.process_time(), 0
            for actions in orders:
                agent_steps += sum(np.count_nonzero(env.observe(team).alive) for team in range(len(actions)))
                env.step(actions)
            rates.append(agent_steps / (time.process_time() - started))
    rate = f"{statistics.median(rates[1:]):,.0f} agent-steps per CPU second"
    return f"{script}, {agent_steps / TICKS / num_envs:.0f} alive in each of {num_envs} realms: {rate}"


def memory(ticks: int) -> None:
    with closing(make_env(["env=realm", "env.num_envs=1"])) as env:
        env.reset(seed=0)
        actions = orders_for(env, "hunter")[0]
        for tick in range(1, ticks + 1):
            env.step(actions)
            if tick % max(1, ticks // 10) == 0:
                resident = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
                print(f"tick {tick:,}: {resident / 2**20:.2f} MiB resident", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "memory", "lifetimes"])
    parser.add_argument("--realms", type=int, default=32, help="for speed and lifetimes")
    parser.add_argument("--ticks", type=int, default=1_000_000, help="for memory, which needs Linux")
    options = parser.parse_args()
    if options.measure == "speed":
        for script in ("forager", "hunter", "random"):
            print(speed(script, options.realms))
    elif options.measure == "memory":
        memory(options.ticks)
    else:
        for task in ("realm", "realm_forage"):
            for script in ("random", "idle", "hunter", "forager"):
                result = evaluate(script, env=task, episodes=options.realms)
                low, high = result["lifetime_interval"]
                outlasted = f"{result['outlasted_share']:.1%} outlasted the census"
                print(f"{task}, {script}: {result['lifetime']:.1f} ticks ({low:.1f} to {high:.1f}), {outlasted}")


if __name__ == "__main__":
    main()
