"""What W&B gets besides numbers: the leagues, the pool, replays and the policy matrix."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple
from pathlib import Path
from typing import Any

from pytorch_lightning import LightningModule, Trainer

from hmp_pl import streams
from hmp_pl.callbacks.base import Job, UpdateCallback, say
from hmp_pl.callbacks.evaluation import evaluated_together, plan_with_frontiers
from hmp_pl.callbacks.league import TeammateLeague
from hmp_pl.callbacks.stopping import Stopping, spent_budgets
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import ScriptPlayer
from hmp_pl.evaluation.contest import open_for_episodes
from hmp_pl.evaluation.matrix import play_matrix
from hmp_pl.league.lineups import FRONTIER
from hmp_pl.league.pool import Pool
from hmp_pl.replay.catalogue import VIEWERS
from hmp_pl.replay.common.viewer import Take
from hmp_pl.replay.page import replay_page
from hmp_pl.reports.matrix import matrix_heat_map
from hmp_pl.system.extras import has_extra


def _pool_tables(pool: Pool) -> dict[str, tuple[list[Any], list[list[Any]]]]:
    """Columns and rows."""
    standings = pool.standings()
    entries, names = standings["entries"], [entry["entry"] for entry in standings["entries"]]
    return {
        "pool/entries": (list(entries[0]), [list(entry.values()) for entry in entries]),
        **{
            f"pool/{key}": (["entry", *names], [[name, *row] for name, row in zip(names, standings[key], strict=True)])
            for key in ("payoff", "games")
        },
    }


class Dashboard(UpdateCallback):
    """Replays and the matrix are left out with external worlds, where their episodes would cost hours."""

    def __init__(self, job: Job, leagues: Sequence[TeammateLeague], pool: Pool | None, stopping: Stopping) -> None:
        super().__init__(job)
        self._leagues, self._pool, self._stopping = leagues, pool, stopping
        self._teammates = leagues[0]

    @property
    def _run(self) -> Any:
        """None once the folder has moved, since wandb writes media by their paths."""
        return None if self.job.folder.is_displaced else self.job.wandb_run

    def _log(self, media: dict[str, Any]) -> None:
        if run := self._run:
            run.log(media | {"env_steps": self.job.data.progress.env_steps})

    def after_update(self) -> None:
        if self._run is None:
            return
        import wandb

        job = self.job
        for teammates in self._leagues:
            members = teammates.league.members
            if members and members[-1].env_steps == job.data.progress.env_steps:
                table = wandb.Table(["member", job.headline, "env_steps"], [list(astuple(one)) for one in members])
                self._log({job.key(teammates.learner, "league/members"): table})
        if self._pool and (job.new_score(job.main) is not None or job.module.trainer.should_stop):
            self._log({name: wandb.Table(*table) for name, table in _pool_tables(self._pool).items()})
        interval, task = job.config.logger.replay_every_env_steps, job.config.env
        if interval and job.spare_match and job.just_passed(interval) and (viewer := VIEWERS.get(task.kind)):
            page = replay_page(viewer.record(task, self._take()))
            self._log({"replay/episode": wandb.Html(page, inject=False)})

    def _take(self) -> Take:
        """Always the same start, so that the replays of a run can be compared."""
        job, learners = self.job, evaluated_together(self.job)[0]
        plan = plan_with_frontiers(job, learners, greedy=True)
        labels = [
            {id_: one.name if isinstance(one, ScriptPlayer) else "frozen opponent" for id_, one in team.players.items()}
            for team in plan.teams
        ]
        for learner in learners:
            labels[learner.team] = {FRONTIER: "frontier"}
        return Take(
            plan,
            seed=streams.derive_seed(job.config.seed, "replay"),
            title=f"After {job.data.progress.env_steps:,} env steps",
            labels=labels,
            values={learner.team: learner.value for learner in learners if learner.value},
        )

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        job = self.job
        wanted = self._run and job.spare_match and job.config.logger.matrix_episodes and self._teammates.league.members
        if wanted and job.headline == "win_rate" and spent_budgets(job) and self._stopping.signal is None:
            say("The run is saved. Playing the policy matrix for W&B; Ctrl-C skips that.")
            with self._stopping.skippable():
                self._log_matrix()

    def _log_matrix(self) -> None:
        import wandb

        job, members, episodes = self.job, self._teammates.league.members, self.job.config.logger.matrix_episodes
        seed = streams.derive_seed(job.config.seed, "matrix")
        plan = job.frontier_plan(job.main, greedy=True)
        actors = {member.id: self._teammates.actors[member.id].to(plan.networks.device) for member in members}
        with closing(open_for_episodes(job.config.env, episodes)) as env:
            matrix = play_matrix(Match.on(env), plan, members, actors, team=job.main.team, seed=seed, episodes=episodes)
        rows = [
            [member.id, member.score, *(cell.win_rate for cell in cells)]
            for member, cells in zip(members, matrix.rows(), strict=True)
        ]
        self._log({"matrix/table": wandb.Table(["member", "score", *matrix.columns()], rows)})
        if has_extra("plots"):
            with tempfile.TemporaryDirectory() as folder:
                image = Path(folder) / "matrix.png"
                title = f"{job.config.env.name} ({job.config.env.backend} backend, {job.scoring})"
                image.write_bytes(matrix_heat_map(matrix, title, "png"))
                self._log({"matrix/heat_map": wandb.Image(str(image))})
