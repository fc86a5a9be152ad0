"""Trains a team briefly on each task, on one core, and plays it and the random team against the same script."""

import argparse
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from hmp_pl.api import evaluate
from hmp_pl.commands.composition import load_config
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training.job import run_job

# Small updates, and next to no evaluation: the usual amount would take longer than so short a training.
SHARED = (
    "algo=ppo_ma env.num_envs=64 rollout.steps=16 algo.minibatches=4 threads=1 logger=none "
    "evaluation.every_env_steps=1000000 evaluation.sampled_episodes=0"
)
SLOW_DECAY = "algo.final_learning_rate_share=0.3"


@dataclass(frozen=True)
class Recipe:
    side: int
    env_steps: int
    learner: str = ""  # overrides; they win over SHARED
    opponent: str = "standard"
    score: str = "win_rate"


RECIPES = {
    "prey_predator": Recipe(0, 307_200, f"algo.gamma=0.97 algo.gae_lambda=0.9 {SLOW_DECAY}", opponent="chase"),
    "intercept": Recipe(1, 30_720),
    "waterdrop": Recipe(1, 122_880, f"algo.gamma=0.98 algo.gae_lambda=0.9 {SLOW_DECAY}"),
    "attack_post": Recipe(0, 102_400),
    "escape": Recipe(
        0,
        204_800,
        f"env.num_envs=32 rollout.steps=64 algo.minibatches=8 algo.gamma=0.97 algo.gae_lambda=0.95 {SLOW_DECAY}",
        score="mean_return",
    ),
    "carrier": Recipe(0, 102_400, f"algo.minibatches=8 algo.type_priority=1 algo.gae_lambda=0.9 {SLOW_DECAY}"),
    "formation": Recipe(
        0,
        409_600,
        "algo.minibatches=8 algo.gamma=0.99 algo.gae_lambda=0.9 algo.learning_rate=1e-3 "
        "algo.final_learning_rate_share=0.1",
    ),
    "flag_capture": Recipe(0, 30_720, "algo.gamma=0.95", opponent="random"),
    "breaking_bad": Recipe(1, 30_720),
    "three_teams": Recipe(0, 102_400, f"algo.minibatches=8 {SLOW_DECAY}"),
}


def own_overrides(task: str, recipe: Recipe) -> list[str]:
    game = [f"env=uhmap_{task}", f"side={recipe.side}", f"opponent={recipe.opponent}"]
    return [*game, f"horizon_env_steps={recipe.env_steps}", *recipe.learner.split()]


def train(overrides: list[str], folder: Path) -> float:
    """Returns the CPU seconds that it took."""
    started = time.process_time()
    run_job(load_config([*SHARED.split(), *overrides, "trainer.progress_bar=false"]), RunFolder(folder))
    return time.process_time() - started


def score(player: str | Path, task: str, recipe: Recipe, arguments: argparse.Namespace) -> str:
    result = evaluate(
        player,
        env=f"uhmap_{task}",
        side=recipe.side,
        opponent=recipe.opponent,
        episodes=arguments.episodes,
        seed=arguments.evaluation_seed,
        sample=True,
    )
    form = "{:.0%} ({:.0%} to {:.0%})" if recipe.score == "win_rate" else "return {:.3f} ({:.3f} to {:.3f})"
    return form.format(result[recipe.score], *result[f"{recipe.score}_interval"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(RECIPES), help="names without uhmap_; by default all")
    parser.add_argument("--episodes", type=int, default=256)
    parser.add_argument("--seed", type=int, default=0, help="of the training")
    parser.add_argument("--evaluation-seed", type=int, default=1, help="the settings were chosen on 0")
    arguments = parser.parse_args()
    if unknown := [task for task in arguments.tasks if task not in RECIPES]:
        parser.error(f"unknown task {unknown[0]!r}; choose from {', '.join(RECIPES)}")
    print(f'SHARED="{SHARED} seed={arguments.seed}"\n')
    print("| Task | Side | Opponent | Trained | Random | CPU seconds | `hmp-pl train $SHARED ...` |")
    print("| --- " * 7 + "|")
    for task in arguments.tasks:
        recipe = RECIPES[task]
        overrides = own_overrides(task, recipe)
        with tempfile.TemporaryDirectory() as folder:
            seconds = train([*overrides, f"seed={arguments.seed}"], Path(folder))
            trained = score(Path(folder, "checkpoints", "last.ckpt"), task, recipe, arguments)
        scores = f"{trained} | {score('random', task, recipe, arguments)} | {seconds:.0f}"
        print(f"| `{task}` | {recipe.side} | `{recipe.opponent}` | {scores} | `{' '.join(overrides)}` |", flush=True)


if __name__ == "__main__":
    main()
