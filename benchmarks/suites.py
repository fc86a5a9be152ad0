"""Trains on SMAX, trains on VMAS beside BenchMARL, or times our cost for a step of each.

It needs the vmas and smax extras. Times are CPU time. Further arguments are overrides for our side.
"""

import argparse
import itertools
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from peer_environment import DEFAULT_FOLDER, Peers

from hmp_pl.api import evaluate, train
from hmp_pl.commands.composition import load_config
from hmp_pl.datamodules.batched.worlds import BatchedWorlds
from hmp_pl.datamodules.rollout.worlds import Moves
from hmp_pl.envs.batched import BatchedSettings

EPISODES = 1000
MAPS = ("2s3z", "smacv2_5_units")
SCENARIOS = {"navigation": {"n_agents": 3, "shared_rew": False}, "balance": {"n_agents": 4}}  # as in BenchMARL
VMAS_ENV_STEPS = {"mappo": 240_000, "masac": 120_000}
TIMED_STEPS, ROUNDS = 100, 7


def trained(overrides: Iterable[str]) -> tuple[float, int, float]:
    """The last policy's greedy score on new episodes, the env steps, and the seconds of training."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        run = train([*overrides, "threads=1", "logger=none", "trainer.progress_bar=false", f"run_dir={folder}"])
        seconds = time.process_time() - started
        result = evaluate(run.folder / "checkpoints" / "last.ckpt", episodes=EPISODES)
        return result["win_rate" if run.score_name == "win_rate" else "mean_return"], run.env_steps, seconds


def smax(options: argparse.Namespace, overrides: list[str]) -> None:
    for name, algo, seed in itertools.product(options.tasks or MAPS, options.algos or ("mappo", "pqn"), options.seeds):
        score, env_steps, seconds = trained(["env=smax", f"env.id={name}", f"algo={algo}", f"seed={seed}", *overrides])
        print(f"{name}, {algo}, seed {seed}: {score:.3f} after {env_steps:,} env steps and {seconds:.0f} s", flush=True)


def _vmas_task(name: str) -> list[str]:
    return ["env=vmas", f"env.id={name}", *(f"env.kwargs.{key}={value}" for key, value in SCENARIOS[name].items())]


def vmas(options: argparse.Namespace, overrides: list[str]) -> None:
    peers = Peers(options.environment)
    for name, algo, seed in itertools.product(
        options.tasks or SCENARIOS, options.algos or VMAS_ENV_STEPS, options.seeds
    ):
        own = [f"algo={algo}", f"seed={seed}", f"horizon_env_steps={VMAS_ENV_STEPS[algo]}"]
        # Neither side evaluates as it trains, though ours must once at its end.
        score, env_steps, seconds = trained([*_vmas_task(name), *own, "evaluation.every_env_steps=1e12", *overrides])
        asked = {"task": name, "kwargs": SCENARIOS[name], "algo": algo, "seed": seed}
        theirs = peers.run("benchmarl_vmas", asked | {"env_steps": env_steps, "episodes": EPISODES})
        print(
            f"{name}, {algo}, seed {seed}, {env_steps:,} env steps: ours {score:.2f} in {seconds:.0f} s, "
            f"BenchMARL {theirs['score']:.2f} in {theirs['seconds']:.0f} s",
            flush=True,
        )


def _seconds(step: Callable[[], object]) -> float:
    started = time.process_time()
    for _ in range(TIMED_STEPS):
        step()
    return time.process_time() - started


def _bare_vmas(settings: BatchedSettings, actions: torch.Tensor) -> Callable[[], object]:
    """It restarts worlds as TorchRL does, since VMAS does not."""
    import vmas

    env = vmas.make_env(settings.id, settings.num_envs, max_steps=settings.max_steps, **settings.kwargs)

    def step() -> None:
        done = env.step(list(actions.float().unbind(1)))[2]
        if done.all():
            env.reset()
            return
        for world in done.nonzero()[:, 0].tolist():
            env.reset_at(world, return_observations=False)

    return step


def _bare_smax(settings: BatchedSettings, actions: torch.Tensor) -> Callable[[], object]:
    """The library's own step, which restarts worlds, and the masks that a trainer asks for."""
    import jax
    from jaxmarl.environments.smax import HeuristicEnemySMAX, map_name_to_scenario

    game = HeuristicEnemySMAX(scenario=map_name_to_scenario(settings.id))
    chosen = dict(zip(game.agents, jax.numpy.asarray(actions[..., 0].T.numpy()), strict=True))

    @jax.jit
    @jax.vmap
    def advance(key: jax.Array, state: object, chosen: object) -> tuple[object, ...]:
        key, later = jax.random.split(key)
        seen, state, rewards, done, _ = game.step(key, state, chosen)
        return later, state, seen, rewards, done, game.get_avail_actions(state)

    keys = jax.random.split(jax.random.key(0), settings.num_envs)
    latest = [keys, jax.jit(jax.vmap(game.reset))(keys)[1]]

    def step() -> None:
        latest[:] = jax.block_until_ready(advance(*latest[:2], chosen))

    return step


def overhead(options: argparse.Namespace, overrides: list[str]) -> None:
    for name in options.tasks or (*SCENARIOS, *MAPS):
        task, bare = (
            (_vmas_task(name), _bare_vmas) if name in SCENARIOS else (["env=smax", f"env.id={name}"], _bare_smax)
        )
        settings = load_config([*task, *overrides]).env
        assert isinstance(settings, BatchedSettings)
        worlds = BatchedWorlds(settings, "cpu")
        worlds.reset(0, 0)
        team = worlds.spec.teams[0]
        shape = settings.num_envs, team.num_agents, len(team.heads)
        # Each agent keeps to one move, and moves are always legal.
        actions = 2 * torch.rand(shape, dtype=torch.float64) - 1 if team.ranges else torch.randint(5, shape)

        def ours(worlds: BatchedWorlds = worlds, actions: torch.Tensor = actions) -> None:
            worlds.step([Moves(actions, {})])
            worlds.observe(0)

        alone = bare(settings, actions)
        rounds = [(_seconds(ours), _seconds(alone)) for _ in range(1 + ROUNDS)][1:]  # the first compiles
        rate = TIMED_STEPS * settings.num_envs / statistics.median(own for own, _ in rounds)
        ratio = statistics.median(own / theirs for own, theirs in rounds)
        print(f"{name}: {rate:,.0f} env steps/s, at {ratio:.2f} times the library's own time", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (smax, vmas, overhead)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--tasks", type=lambda text: text.split(","), help="maps or scenarios, with commas")
    parser.add_argument("--algos", type=lambda text: text.split(","))
    parser.add_argument("--seeds", type=lambda text: list(map(int, text.split(","))), default="0,1,2")
    parser.add_argument("--environment", type=Path, default=DEFAULT_FOLDER, help="the peers' virtual environment")
    options, overrides = parser.parse_known_args()
    torch.set_num_threads(1)
    parts[options.part](options, overrides)


if __name__ == "__main__":
    main()
