"""What `hmp-pl train` prints when a job ends."""

import shlex
from typing import TYPE_CHECKING

from hmp_pl.commands.shell import hydra_quoted, program
from hmp_pl.envs.scripted import ALL_SCRIPTS
from hmp_pl.envs.uhmap.task.settings import TaskSettings

if TYPE_CHECKING:
    from hmp_pl.training.summary import Summary

_QUICK_EPISODES = 64


def _print_scorecard(summary: "Summary") -> None:
    """One script flatters: a team that always beats it may lose to one that stands still."""
    import torch

    from hmp_pl.commands.evaluate import evaluate

    torch.set_num_threads(1)  # the job has restored torch's default, which would take the cores of a sweep's other jobs
    episodes = min(_QUICK_EPISODES, summary.config.evaluation.episodes)
    card = evaluate(summary.folder.absolute(), opponent=ALL_SCRIPTS, episodes=episodes)
    scores = ", ".join(f"{script} {one['win_rate']:.2f}" for script, one in card["opponents"].items())
    print(f"Win rate of best.ckpt against each script (greedy, {episodes} episodes): {scores}.")


def print_summary(summary: "Summary") -> None:
    minutes, seconds = divmod(round(summary.seconds), 60)
    cause = f"Reached {' and '.join(summary.spent_budgets)}" if summary.spent_budgets else "Stopped and saved"
    print(
        f"{cause} after {summary.updates:,} updates, {summary.env_steps:,} env steps "
        f"and {summary.episodes:,} episodes, in {minutes} min {seconds} s."
    )
    if summary.best_score is not None:
        name = summary.score_name.replace("_", " ")
        which = "Last" if summary.best_is_newest else "Best"
        score = f"{which} {name}: {summary.best_score:.3f} ({summary.scoring})"
        print(f"{score}, at update {summary.best_update}, which is best.ckpt.")
    if summary.previous_ending:
        print(f"The policy from before the resume is kept as {summary.previous_ending}")
    task = summary.config.env
    is_battle = isinstance(task, TaskSettings) and len(task.teams) > 1 and task.backend == "native"
    if is_battle and summary.signal is None:
        _print_scorecard(summary)
    doubled = {
        "max_updates": 2 * summary.updates,
        "max_env_steps": 2 * summary.env_steps,
        "max_minutes": 2 * (minutes + 1),
    }
    more = "".join(f" {key}={doubled[key]}" for key in summary.spent_budgets)
    folder = "./auto" if str(summary.folder) == "auto" else str(summary.folder)
    print(f"Evaluate: {program('eval')} {shlex.quote(folder)}{' --opponent all' if is_battle else ''}")
    print(f"Resume:   {program('train')} {shlex.quote(f'resume={hydra_quoted(folder)}')}{more}", flush=True)
